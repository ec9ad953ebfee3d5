"""Untrained networks of transformers, small enough to build in a test."""

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

TEXT = "a slow but tender story"
WORDS = ["<s>", "<pad>", "</s>", "<unk>", *TEXT.split(), "yes", "no", "food", "sport", "."]
_ENCODER = {
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 16,
    "initializer_range": 0.3,
}
_BART = {
    "d_model": 16,
    "init_std": 0.3,
    **{
        f"{side}_{size}": n
        for side in ("encoder", "decoder")
        for size, n in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 16))
    },
}
_SIZES = {
    "Bart": _BART | {"scale_embedding": True},
    "MBart": _BART,
    "ConvBert": _ENCODER | {"embedding_size": 16},
    "DistilBert": {
        "dim": 16,
        "n_layers": 1,
        "n_heads": 2,
        "hidden_dim": 16,
        "initializer_range": 0.3,
    },
    "FNet": {
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "intermediate_size": 16,
        "initializer_range": 0.3,
    },
    "GPT2": {"n_embd": 16, "n_layer": 1, "n_head": 2, "initializer_range": 0.3},
    "Longformer": _ENCODER | {"attention_window": 4},
    "ModernBert": _ENCODER | {"cls_token_id": 0, "sep_token_id": 2, "classifier_pooling": "mean"},
    "T5": {
        "d_model": 16,
        "d_kv": 8,
        "d_ff": 16,
        "num_layers": 1,
        "num_heads": 2,
        "decoder_start_token_id": 1,
    },
    "XLNet": {"d_model": 16, "n_layer": 1, "n_head": 2, "d_inner": 16, "initializer_range": 0.3},
}


def tokeniser(**options):
    words = Tokenizer(models.WordLevel({word: at for at, word in enumerate(WORDS)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    words.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", "<s> $A </s> $B:1 </s>:1", [("<s>", 0), ("</s>", 2)]
    )
    options = {"pad_token": "<pad>", "unk_token": "<unk>"} | options
    return transformers.PreTrainedTokenizerFast(tokenizer_object=words, **options)


def config(architecture, **options):
    tokens = {"vocab_size": len(WORDS), "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    kind = getattr(transformers, f"{architecture}Config")
    return kind(**tokens | _SIZES.get(architecture, _ENCODER) | options)


def classifier(architecture="Bert", task="text-classification", pipeline=None, **options):
    torch.manual_seed(0)
    kind = transformers.AutoModelForSequenceClassification
    network = kind.from_config(config(architecture, **options)).eval()
    given = {"model": network, "tokenizer": tokeniser(), "device": "cpu"}
    return transformers.pipeline(task, **given | (pipeline or {}))


def save_language_model(folder, tokens=None):
    torch.manual_seed(0)
    tokens = tokens or tokeniser()
    network = transformers.GPT2LMHeadModel(config("GPT2", vocab_size=len(tokens))).eval()
    network.save_pretrained(folder), tokens.save_pretrained(folder)
    return network
