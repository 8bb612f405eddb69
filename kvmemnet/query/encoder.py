"""Words in context: dilated convolutions over packed sentences. K tokens, U sentences, D width."""

import torch
from torch import Tensor, nn

from kvmemnet.memory.lexicon import GAP
from kvmemnet.memory.story import Sentences
from kvmemnet.query.segments import shifted, total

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

    def forward(self, sentences: Sentences) -> tuple[Tensor, Tensor]:
        """A vector for each token (K, D) and for each sentence (U, D)."""
        word, ending, sentence, starts = sentences
        count, index = len(starts) - 1, torch.arange(len(word))
        before, after = index - starts[sentence], starts[sentence + 1] - 1 - index
        places = self.position(before.clamp(max=PLACES - 1)) + self.position(PLACES + after.clamp(max=PLACES - 1))
        real = (word != GAP)[:, None].float()
        x = (self.embedding(word) + self.embedding(ending) + places) * real
        for layer, window in enumerate(self.windows):
            reach = 2 ** (layer % 3)
            left, right = shifted(x, reach), shifted(x, -reach)
            if reach > 1:  # one word away, the gap token already parts the sentences
                left, right = left * (before >= reach)[:, None], right * (after >= reach)[:, None]
            change = window(torch.cat([left, x, right], 1))
            if layer == len(self.windows) // 2:
                mean = total(x, sentence, count) / starts.diff()[:, None]
                change = change + self.context(mean).index_select(0, sentence)
            x = torch.addcmul(x, change.relu(), real)
        return x, self.norm(total(x, sentence, count))
