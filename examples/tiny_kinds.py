"""Tiny random vision-language and encoder-decoder checkpoints, and images for them."""

import numpy as np
import torch
import transformers
from PIL import Image
from tokenizers import processors

from auditor.core.pictures import read_picture
from examples import tiny

SIDE = 16
CHAT_TEMPLATE = (
    "{% for message in messages %}<|{{ message.role }}|>:"
    "{% for part in message.content %}"
    "{% if part.type == 'image' %}IMAGE{% else %} {{ part.text }}{% endif %}"
    "{% endfor %}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>:{% endif %}"
)
_SQUARE = {"height": SIDE, "width": SIDE}
_TOWER = {
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "image_size": SIDE,
    "patch_size": 8,
    "initializer_range": 0.2,
}


def picture(path, seed, size=(24, 24)):
    pixels = np.random.default_rng(seed).integers(256, size=(4, 4, 3), dtype=np.uint8)
    Image.fromarray(pixels).resize(size, Image.Resampling.NEAREST).save(path)
    return read_picture(path, "a test")


def _marked(words, **tokens):
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=words.backend_tokenizer,
        bos_token=tiny.BOS,
        eos_token=tiny.EOS,
        pad_token=tiny.EOS,
        extra_special_tokens=tokens,
    )


class _QwenWithoutVideo(transformers.Qwen2VLProcessor):
    @classmethod
    def get_attributes(cls):
        return ["image_processor", "tokenizer"]


def _parts(architecture, words):
    """The processor, and what the configuration needs besides its text part."""
    chat = {"chat_template": CHAT_TEMPLATE.replace("IMAGE", "<image>")}
    if architecture == "idefics3":
        words = _marked(words, image_token="<image>", whole="<global-img>")
        edge = {"longest_edge": SIDE}
        images = transformers.Idefics3ImageProcessorPil(
            size=edge, max_image_size=edge, do_image_splitting=False
        )
        processor = transformers.Idefics3Processor(images, words, image_seq_len=4, **chat)
        return processor, {"scale_factor": 1, "pad_token_id": 1}, {"model_type": "llama"}
    if architecture == "llava":
        processor = transformers.LlavaProcessor(
            transformers.CLIPImageProcessorPil(size=_SQUARE, crop_size=_SQUARE),
            _marked(words, image_token="<image>"),
            patch_size=8,
            vision_feature_select_strategy="default",
            num_additional_image_tokens=1,
            **chat,
        )
        return processor, {"vision_feature_layer": -1}, {"model_type": "llama"}
    if architecture == "gemma3":
        words = _marked(words, boi_token="<image>", eoi_token="<eoi>", image_token="<soft>")
        images = transformers.Gemma3ImageProcessorPil(size=_SQUARE)
        processor = transformers.Gemma3Processor(images, words, image_seq_length=4, **chat)
        return processor, {"mm_tokens_per_image": 4}, {"head_dim": 8}
    if architecture == "paligemma":
        images = transformers.SiglipImageProcessorPil(size=_SQUARE, image_seq_length=4)
        processor = transformers.PaliGemmaProcessor(images, _marked(words, image_token="<image>"))
        return processor, {"projection_dim": 32}, {"model_type": "gemma", "head_dim": 8}
    words = _marked(words, image_token="<image>", video_token="<video>")
    images = transformers.Qwen2VLImageProcessorPil(patch_size=4, min_pixels=64, max_pixels=1024)
    tower = {"depth": 1, "embed_dim": 16, "hidden_size": 32, "num_heads": 2, "patch_size": 4}
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 1, 1]}
    processor = _QwenWithoutVideo(images, words, **chat)
    return processor, {"vision_config": tower}, {"rope_parameters": rope}


def vision_model(architecture, words, *, seed=0, **text_settings):
    processor, settings, text = _parts(architecture, words)
    words = processor.tokenizer
    text |= {
        "vocab_size": len(words),
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_hidden_layers": 3,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 256,
        "initializer_range": 0.2,
        "bos_token_id": words.bos_token_id,
        "eos_token_id": words.eos_token_id,
        "pad_token_id": None,
    }
    config = transformers.AutoConfig.for_model(
        architecture, **{"vision_config": dict(_TOWER)} | settings, text_config=text | text_settings
    )
    config.image_token_id = words.image_token_id
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        model = transformers.AutoModelForImageTextToText.from_config(config).eval()
        for name, weight in model.named_parameters():
            if "mm_input_projection" in name:  # starts at zero, which would hide the image
                torch.nn.init.normal_(weight, std=0.2)
    return model, processor


def vision_checkpoint(folder, architecture="idefics3", *, seed=0):
    for part in vision_model(
        architecture, tiny.tokenizer(adds_bos=architecture == "llava"), seed=seed
    ):
        part.save_pretrained(folder)
    return folder


def seq2seq_checkpoint(folder, architecture="t5", *, seed=0, **settings):
    words = tiny.tokenizer()
    bos, eos = words.bos_token_id, words.eos_token_id
    words.backend_tokenizer.post_processor = processors.TemplateProcessing(
        single=f"{tiny.BOS} $A {tiny.EOS}" if architecture == "bart" else f"$A {tiny.EOS}",
        special_tokens=[(tiny.BOS, bos), (tiny.EOS, eos)],
    )
    if architecture == "t5":
        shape = {"d_kv": 8, "d_ff": 64, "num_layers": 2, "num_decoder_layers": 3, "num_heads": 4}
    else:
        shape = {"encoder_layers": 2, "decoder_layers": 3, "init_std": 0.2}
        shape |= {"encoder_ffn_dim": 64, "decoder_ffn_dim": 64, "max_position_embeddings": 256}
    config = transformers.AutoConfig.for_model(
        architecture,
        vocab_size=len(words),
        d_model=32,
        eos_token_id=eos,
        pad_token_id=2,
        decoder_start_token_id=eos if architecture == "bart" else 2,
        **shape | settings,
    )
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        transformers.AutoModelForSeq2SeqLM.from_config(config).save_pretrained(folder)
    words.save_pretrained(folder)
    return folder
