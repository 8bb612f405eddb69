"""Words in context: dilated convolutions over packed sentences. K tokens, U sentences, D width."""

import torch
from torch import Tensor, nn

from kvmemnet.memory.lexicon import GAP
from kvmemnet.memory.story.slots import Wordings
from kvmemnet.query.segments import total

PLACES = 16  # words further than this from an end of their sentence share one position


class Encoder(nn.Module):
    def __init__(self, words: int, width: int, layers: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, width, padding_idx=GAP)
        self.position = nn.Embedding(2 * PLACES, width)
        self.windows = nn.ModuleList(nn.Linear(3 * width, width) for _ in range(layers))
        self.context = nn.Linear(width, width)
        self.norm = nn.LayerNorm(width)
        self.position.weight.data *= 0.3

    def forward(self, sentences: Wordings) -> tuple[Tensor, Tensor]:
        """A vector for each token (K, D) and for each sentence (U, D)."""
        word, ending, sentence, starts = sentences
        count, index = len(starts) - 1, torch.arange(len(word))
        before, after = index - starts[sentence], starts[sentence + 1] - 1 - index
        real, gap = (word != GAP)[:, None].float(), index + after
        x = self.embedding(word).add_(self.embedding(ending))
        for place in before.clamp(max=PLACES - 1), PLACES + after.clamp(max=PLACES - 1):
            x += self.position.weight.index_select(0, place)
        x *= real
        for layer, window in enumerate(self.windows):
            reach = 2 ** (layer % 3)
            # A neighbour outside the sentence is its gap token, which stays zero.
            near = torch.stack([torch.where(before >= reach, index - reach, gap), index, gap.minimum(index + reach)], 1)
            change = window(x.index_select(0, near.flatten()).view(len(x), -1))
            if layer == len(self.windows) // 2:
                mean = total(x, sentence, count) / starts.diff()[:, None]
                change += self.context(mean).index_select(0, sentence)
            x = torch.addcmul(x, change.relu_(), real)
        return x, self.norm(total(x, sentence, count))
