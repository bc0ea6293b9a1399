"""The network that corrects `rich`'s log odds, given the words in their sentence."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit
from torch import nn

from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.seeds import create_rng

WIDTH, PAIR_WIDTH, DROPOUT = 128, 128, 0.1
EPOCHS, LEARNING_RATE, WEIGHT_DECAY, BATCH_WORDS = 3, 3e-3, 0.1, 512


class NetworkInputs(NamedTuple):
    vectors: Ragged  # by sentence: float16 [words, encoder width]
    word_features: Array  # [words, features]: indices of embeddings
    pair_words: Ragged  # by sentence: [pairs, 3], the positions of first, second and their head
    pair_features: Array  # [pairs, features]: indices of embeddings
    log_odds: Array  # [pairs]: `rich`'s


class PairNetwork(nn.Module):
    """A bidirectional LSTM over the words, then a perceptron over each pair's three words."""

    def __init__(self, encoder_width: int, word_value_count: int, pair_value_count: int) -> None:
        super().__init__()
        self.projection = nn.Linear(encoder_width, WIDTH)
        self.word_embeddings = nn.EmbeddingBag(word_value_count, WIDTH, mode="sum")
        self.recurrence = nn.LSTM(WIDTH, WIDTH // 2, batch_first=True, bidirectional=True)
        self.pair_embeddings = nn.EmbeddingBag(pair_value_count, PAIR_WIDTH, mode="sum")
        self.pair_layer = nn.Linear(3 * WIDTH + 1, PAIR_WIDTH)
        self.output = nn.Sequential(
            nn.ReLU(), nn.Linear(PAIR_WIDTH, PAIR_WIDTH), nn.ReLU(), nn.Linear(PAIR_WIDTH, 1)
        )
        self.dropout = nn.Dropout(DROPOUT)
        for embeddings in (self.word_embeddings, self.pair_embeddings):
            nn.init.normal_(embeddings.weight, std=0.1)

    def forward(
        self,
        vectors: torch.Tensor,  # [sentences, words, encoder width]
        word_features: torch.Tensor,
        pair_words: torch.Tensor,  # [pairs, 3], indices into the batch's words
        pair_features: torch.Tensor,
        log_odds: torch.Tensor,
    ) -> torch.Tensor:
        words = self.projection(vectors.float())
        words = self.dropout(words + self.word_embeddings(word_features).view_as(words))
        words = words + self.recurrence(words)[0]
        pairs = words.flatten(0, 1).index_select(0, pair_words.flatten()).view(-1, 3 * WIDTH)
        hidden = self.pair_layer(torch.cat([pairs, log_odds[:, None] / 3], dim=1))
        return log_odds + self.output(hidden + self.pair_embeddings(pair_features))[:, 0]


def _group_sentences(inputs: NetworkInputs, order: Array) -> list[Array]:
    """Split the sentences in `order` that have pairs into batches of equal sentence length."""
    order = order[inputs.pair_words.lengths[order] > 0]
    lengths = inputs.vectors.lengths[order]
    batches = []
    for length in np.unique(lengths):
        sentences = order[lengths == length]
        batches += np.array_split(sentences, -(-len(sentences) * length // BATCH_WORDS))
    return [batch for batch in batches if len(batch)]


def _iterate_batches(
    inputs: NetworkInputs, batches: list[Array], device: str
) -> Iterator[tuple[Array, list[torch.Tensor]]]:
    """Yield each batch's pair indices and the arguments of `PairNetwork.forward`."""
    pair_indices = Ragged(np.arange(len(inputs.log_odds)), inputs.pair_words.starts)
    word_counts, pair_counts = inputs.vectors.lengths, pair_indices.lengths
    for sentences in batches:
        length = word_counts[sentences[0]]
        words = inputs.vectors.starts[sentences, None] + np.arange(length)
        pairs = np.concatenate([pair_indices.row(sentence) for sentence in sentences])
        offsets = np.repeat(np.arange(len(sentences)) * length, pair_counts[sentences])
        arrays = [
            inputs.vectors.values[words],
            inputs.word_features[words.ravel()],
            inputs.pair_words.values[pairs] + offsets[:, None],
            inputs.pair_features[pairs],
            inputs.log_odds[pairs].astype(np.float32),
        ]
        yield pairs, [torch.from_numpy(array).to(device) for array in arrays]


def fit_network(
    inputs: NetworkInputs,
    is_swapped: Array,
    value_counts: tuple[int, int],
    seed: int,
    device: str,
) -> dict[str, Array]:
    """Return the trained parameters. `value_counts` are the sizes of the two embedding tables."""
    rng = create_rng(seed, "neural")
    torch.set_num_threads(1)
    torch.manual_seed(int(rng.integers(2**63)))
    network = PairNetwork(inputs.vectors.values.shape[1], *value_counts).to(device)
    batches = []
    for _ in range(EPOCHS):
        epoch = _group_sentences(inputs, rng.permutation(inputs.vectors.size))
        batches += [epoch[index] for index in rng.permutation(len(epoch))]
    optimiser = torch.optim.AdamW(
        network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=device != "mps"
    )
    # The rate rises for a twentieth of the steps, and then falls linearly to zero.
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(20 * (step + 1) / len(batches), 1 - step / len(batches))
    )
    for pairs, arguments in _iterate_batches(inputs, batches, device):
        targets = torch.from_numpy(is_swapped[pairs].astype(np.float32)).to(device)
        loss = nn.functional.binary_cross_entropy_with_logits(
            network(*arguments), targets, reduction="sum"
        )
        optimiser.zero_grad()
        (loss / BATCH_WORDS).backward()
        optimiser.step()
        schedule.step()
    return {name: value.cpu().numpy() for name, value in network.state_dict().items()}


def run_network(parameters: dict[str, Array], inputs: NetworkInputs, device: str) -> Array:
    """Return each pair's probability of a swap."""
    torch.set_num_threads(1)
    network = PairNetwork(
        parameters["projection.weight"].shape[1],
        len(parameters["word_embeddings.weight"]),
        len(parameters["pair_embeddings.weight"]),
    )
    network.load_state_dict({name: torch.from_numpy(value) for name, value in parameters.items()})
    network.eval().to(device)
    log_odds = np.empty(len(inputs.log_odds))
    batches = _group_sentences(inputs, np.arange(inputs.vectors.size))
    with torch.inference_mode():
        for pairs, arguments in _iterate_batches(inputs, batches, device):
            log_odds[pairs] = network(*arguments).cpu().numpy()
    return expit(log_odds)
