"""Small models with random weights, in llama.cpp's names. Their tokens are bytes."""

import gguf
import numpy as np

WIDTH, HEADS, KV_HEADS, DIM, HIDDEN, EXPERTS, VOCABULARY, LAYERS = 256, 4, 2, 64, 256, 4, 272, 2


def layer_shapes(architecture):
    oss, gemma = architecture == "gpt-oss", architecture == "gemma3"
    matrices = {
        "attn_q": (HEADS * DIM, WIDTH),
        "attn_k": (KV_HEADS * DIM, WIDTH),
        "attn_v": (KV_HEADS * DIM, WIDTH),
        "attn_output": (WIDTH, HEADS * DIM),
    }
    feed_forward = {"ffn_gate": (HIDDEN, WIDTH), "ffn_up": (HIDDEN, WIDTH), "ffn_down": (WIDTH, HIDDEN)}
    if oss or architecture == "qwen3moe":
        feed_forward = {f"{name}_exps": (EXPERTS, *shape) for name, shape in feed_forward.items()}
        feed_forward["ffn_gate_inp"] = (EXPERTS, WIDTH)
    matrices |= feed_forward
    vectors = {"attn_norm": WIDTH, "post_attention_norm" if oss else "ffn_norm": WIDTH}
    if oss:
        vectors["attn_sinks"] = HEADS
    elif architecture != "llama":
        vectors |= {"attn_q_norm": DIM, "attn_k_norm": DIM}
    if gemma:
        vectors |= {"post_attention_norm": WIDTH, "post_ffw_norm": WIDTH}
    shapes = {f"{name}.weight": shape for name, shape in matrices.items()}
    shapes |= {f"{name}.weight": (size,) for name, size in vectors.items()}
    return shapes | {f"{name}.bias": shape[:-1] for name, shape in matrices.items() if oss}


def add_settings(writer, architecture):
    writer.add_block_count(LAYERS)
    writer.add_context_length(1024)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(HIDDEN)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KV_HEADS)
    writer.add_layer_norm_rms_eps(1e-6)
    if architecture in ("qwen3moe", "gpt-oss"):
        writer.add_expert_count(EXPERTS)
        writer.add_expert_used_count(2)
        writer.add_expert_feed_forward_length(HIDDEN)
    if architecture in ("gemma3", "gpt-oss"):
        writer.add_sliding_window(8)
        writer.add_uint32(f"{architecture}.attention.sliding_window_pattern", 2)
    if architecture == "gpt-oss":
        writer.add_rope_scaling_type(gguf.RopeScalingType.YARN)
        writer.add_rope_scaling_factor(8.0)
        writer.add_rope_scaling_orig_ctx_len(128)


def add_tokens(writer):
    special = ["<unk>", "<s>", "</s>"]
    spare = [f"<spare{i}>" for i in range(VOCABULARY - 259)]
    kinds = gguf.TokenType
    writer.add_tokenizer_model("llama")
    writer.add_token_list(special + [f"<0x{byte:02X}>" for byte in range(256)] + spare)
    writer.add_token_types([kinds.CONTROL] * 3 + [kinds.BYTE] * 256 + [kinds.UNUSED] * len(spare))
    writer.add_token_scores([0.0] * VOCABULARY)
    writer.add_add_space_prefix(False)


def write_model(path, architecture):
    random = np.random.default_rng(1)
    shapes = {"token_embd.weight": (VOCABULARY, WIDTH), "output_norm.weight": (WIDTH,)}
    if architecture != "gemma3":
        shapes["output.weight"] = (VOCABULARY, WIDTH)
    if architecture == "llama":
        shapes["rope_freqs.weight"] = (DIM // 2,)
    for layer in range(LAYERS):
        shapes |= {f"blk.{layer}.{name}": shape for name, shape in layer_shapes(architecture).items()}

    writer = gguf.GGUFWriter(path, architecture)
    add_settings(writer, architecture)
    add_tokens(writer)
    for name, shape in shapes.items():
        if name.endswith("bias"):
            values = random.normal(0, 0.2, shape)
        elif len(shape) == 1:
            values = random.uniform(0.5, 1.5, shape)
        else:
            values = random.normal(0, shape[-1] ** -0.5, shape)
        writer.add_tensor(name, values.astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
