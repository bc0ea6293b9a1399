"""Train a small Transformer on a directory of drm's text, and translate its test set.

It knows nothing of drm: it reads text files, and writes its translations as JSON.
"""

import argparse
import json
import math
from pathlib import Path
from typing import NamedTuple

import sacrebleu
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from torch import Tensor, nn

PAD, BEGIN, END = 0, 1, 2
MAX_LENGTH = 256  # subwords, or words for the predicted positions


class Size(NamedTuple):
    layers: int
    width: int
    subwords: int
    epochs: int
    batch_size: int  # sentences


SIZES = {
    "tiny": Size(1, 32, 300, 2, 32),  # to try the pipeline
    "small": Size(2, 96, 3000, 8, 128),
    "full": Size(3, 256, 8000, 24, 1024),
}


class Transformer(nn.Module):
    def __init__(self, vocabulary_size: int, size: Size) -> None:
        super().__init__()
        self.words = nn.Embedding(vocabulary_size, size.width)
        self.positions = nn.Embedding(MAX_LENGTH, size.width)
        # Index 0 is a zero vector, for a system that gets no predicted positions.
        self.predicted_positions = nn.Embedding(MAX_LENGTH, size.width, padding_idx=0)
        nn.init.normal_(self.words.weight, std=size.width**-0.5)
        shape = size.width, 4, 4 * size.width
        options = {"batch_first": True, "norm_first": True}
        self.encoder = nn.TransformerEncoder(
            nn.TransformerEncoderLayer(*shape, **options),
            size.layers,
            nn.LayerNorm(size.width),
            enable_nested_tensor=False,
        )
        self.decoder = nn.TransformerDecoder(
            nn.TransformerDecoderLayer(*shape, **options), size.layers, nn.LayerNorm(size.width)
        )
        self.dropout = nn.Dropout(0.1)

    def embed(self, ids: Tensor) -> Tensor:
        scale = math.sqrt(self.words.embedding_dim)
        return scale * self.words(ids) + self.positions.weight[: ids.shape[1]]

    def encode(self, source: Tensor, predicted: Tensor) -> Tensor:
        inputs = self.dropout(self.embed(source) + self.predicted_positions(predicted))
        return self.encoder(inputs, src_key_padding_mask=source == PAD)

    def decode(self, source: Tensor, memory: Tensor, prefix: Tensor) -> Tensor:
        mask = nn.Transformer.generate_square_subsequent_mask(prefix.shape[1], prefix.device)
        return self.decoder(
            self.dropout(self.embed(prefix)),
            memory,
            tgt_mask=mask,
            tgt_is_causal=True,
            memory_key_padding_mask=source == PAD,
        )

    def compute_logits(self, states: Tensor) -> Tensor:
        return states @ self.words.weight.T


def read_lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").split("\n")[:-1]


def train_subwords(lines: list[str], count: int) -> Tokenizer:
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>"))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    markers = ["<pad>", "<s>", "</s>", "<unk>"]
    trainer = trainers.BpeTrainer(vocab_size=count, special_tokens=markers, show_progress=False)
    tokenizer.train_from_iterator(lines, trainer)
    return tokenizer


def pad_rows(rows: list[list[int]]) -> Tensor:
    width = min(max(map(len, rows)), MAX_LENGTH)
    return torch.tensor([(row + [PAD] * width)[:width] for row in rows])


def load_source(data: Path, split: str, tokenizer: Tokenizer, mode: str) -> list[Tensor]:
    """Return [sentences, subwords] of ids, and of each one's word's predicted position from 1."""
    lines = read_lines(data / f"{split}.{'source' if mode == 'reorder' else 'original'}")
    encodings = tokenizer.encode_batch([line.split() for line in lines], is_pretokenized=True)
    source = pad_rows([encoding.ids for encoding in encodings])
    if mode == "reorder":
        return [source, torch.zeros_like(source)]
    rows = zip(encodings, map(str.split, read_lines(data / f"{split}.positions")), strict=True)
    return [
        source,
        pad_rows([[int(row[word]) + 1 for word in each.word_ids] for each, row in rows]),
    ]


def train_model(model: Transformer, tensors: list[Tensor], size: Size, device: str) -> None:
    """`tensors` are the source, its predicted positions and the target."""
    source_lengths, _, target_lengths = ((tensor != PAD).sum(dim=1) for tensor in tensors)
    tensors = [tensor.to(device) for tensor in tensors]
    step_count = size.epochs * math.ceil(len(source_lengths) / size.batch_size)
    optimiser = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 3e-3, total_steps=step_count, pct_start=0.15, cycle_momentum=False
    )
    for epoch in range(size.epochs):
        # Batches of similar lengths need little padding.
        keys = source_lengths + target_lengths + 4 * torch.rand(len(source_lengths))
        batches = keys.argsort().split(size.batch_size)
        for index in torch.randperm(len(batches)).tolist():
            rows = batches[index]
            widths = [source_lengths[rows].max()] * 2 + [target_lengths[rows].max()]
            rows = rows.to(device, non_blocking=True)
            source, predicted, target = (t[rows, :w] for t, w in zip(tensors, widths, strict=True))
            with torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
                states = model.decode(source, model.encode(source, predicted), target[:, :-1])
                loss = nn.functional.cross_entropy(
                    model.compute_logits(states).flatten(0, 1),
                    target[:, 1:].flatten(),
                    ignore_index=PAD,
                    label_smoothing=0.1,
                )
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
            schedule.step()
        print(f"Epoch {epoch + 1}: loss {loss.item():.3f}")


@torch.inference_mode()
def translate_greedily(model: Transformer, tensors: list[Tensor], device: str) -> list[list[int]]:
    lengths, outputs = (tensors[0] != PAD).sum(dim=1), {}
    for rows in (batch.tolist() for batch in lengths.argsort().split(1000)):
        width = int(lengths[rows].max())
        source, predicted = (tensor[rows, :width].to(device) for tensor in tensors)
        memory = model.encode(source, predicted)
        prefix = torch.full((len(rows), 1), BEGIN, device=device)
        while (
            prefix.shape[1] < min(2 * width + 10, MAX_LENGTH) and not (prefix == END).any(1).all()
        ):
            logits = model.compute_logits(model.decode(source, memory, prefix)[:, -1])
            prefix = torch.cat([prefix, logits.argmax(dim=-1, keepdim=True)], dim=1)
        for row, ids in zip(rows, prefix.tolist(), strict=True):
            outputs[row] = ids[1 : [*ids, END].index(END)]
    return [outputs[row] for row in range(len(lengths))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("seed", type=int)
    parser.add_argument("output", type=Path)
    parser.add_argument("--input", choices=["reorder", "position"], default="reorder")
    parser.add_argument("--size", choices=SIZES, default="small")
    options = parser.parse_args()
    data, size = options.data, SIZES[options.size]
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(options.seed)

    targets = read_lines(data / "train.target")
    tokenizer = train_subwords(read_lines(data / "train.original") + targets, size.subwords)
    target = pad_rows([[BEGIN, *each.ids, END] for each in tokenizer.encode_batch(targets)])
    model = Transformer(tokenizer.get_vocab_size(), size).to(device)
    train_model(
        model, [*load_source(data, "train", tokenizer, options.input), target], size, device
    )

    model.eval()
    tune, test = (
        tokenizer.decode_batch(
            translate_greedily(model, load_source(data, split, tokenizer, options.input), device)
        )
        for split in ("tune", "test")
    )
    references = [read_lines(data / "tune.target")]
    tuning_bleu = sacrebleu.corpus_bleu(tune, references, tokenize="none", force=True).score
    options.output.write_text(json.dumps({"translations": test, "tuning_bleu": tuning_bleu}))


if __name__ == "__main__":
    main()
