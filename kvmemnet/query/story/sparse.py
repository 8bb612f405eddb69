"""Products with a sparse matrix whose weights are learned."""

import warnings
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")


class Rows(NamedTuple):
    """A sparse matrix, row after row."""

    columns: Tensor  # of each entry
    starts: Tensor  # each row's first entry, and then the number of entries
    weights: Tensor  # of each entry

    def times(self, x: Tensor) -> Tensor:
        return F.embedding_bag(self.columns, x, self.starts[:-1], mode="sum", per_sample_weights=self.weights)

    def slopes(self, rows: Tensor, columns: Tensor) -> Tensor:
        """For each entry, the dot product of its row's vector and its column's."""
        if not rows.is_cpu:  # mps has no sparse rows
            return (rows.repeat_interleave(self.starts.diff(), 0) * columns.index_select(0, self.columns)).sum(1)
        shape = len(rows), len(columns)
        layout = torch.sparse_csr_tensor(self.starts, self.columns, self.weights, shape, check_invariants=False)
        return torch.sparse.sampled_addmm(layout, rows, columns.T, beta=0).values()


class Sparse(NamedTuple):
    """A matrix with its transpose ready. Without that, embedding_bag's gradient would sort at every hop."""

    weights: Tensor  # those of `rows`, with their history
    rows: Rows
    transposed: Rows

    def times(self, x: Tensor) -> Tensor:
        return _Product.apply(x, self.weights, self.rows, self.transposed, False)

    def transposed_times(self, x: Tensor) -> Tensor:
        return _Product.apply(x, self.weights, self.rows, self.transposed, True)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weights: Tensor, rows: Rows, transposed: Rows, turned: bool) -> Tensor:
        ctx.held = x.detach(), rows, transposed, turned
        return (transposed if turned else rows).times(x.detach())

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (x, rows, transposed, turned), gradient = ctx.held, gradient.contiguous()
        slopes = rows.slopes(x, gradient) if turned else rows.slopes(gradient, x)
        return (rows if turned else transposed).times(gradient), slopes, None, None, None
