"""Muon (Jordan et al. 2024) for the hidden matrices, and AdamW for the rest.

torch.optim.Muon works on one matrix at a time in bfloat16, which is several times slower on a CPU.
"""

from collections import defaultdict

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from kvmemnet.settings import Settings

MOMENTUM = 0.9
NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315


def orthogonalised(stack: Tensor) -> Tensor:
    """Push the singular values of each wide matrix towards 1."""
    a, b, c = NEWTON_SCHULZ
    stack = stack / (torch.linalg.matrix_norm(stack, keepdim=True) + 1e-7)
    for _ in range(4):
        gram = stack @ stack.mT
        stack = stack.baddbmm(gram.baddbmm(gram, gram, beta=b, alpha=c), stack, beta=a)
    return stack


class Optimiser:
    """All of its state is the flat dictionary `state`, which safetensors can hold."""

    def __init__(self, network: nn.Module, settings: Settings) -> None:
        self.settings = settings
        self.matrices: dict[str, list[nn.Parameter]] = defaultdict(list)
        self.others: dict[str, nn.Parameter] = {}
        for name, weight in network.named_parameters():
            hidden = weight.ndim == 2 and min(weight.shape) >= 16 and settings.matrix_rate
            if hidden and not any(table in name for table in ("embedding", "position", "label")):
                self.matrices[str(sorted(weight.shape))].append(weight)
            else:
                self.others[name] = weight
        self.state = {shape: torch.zeros(len(same), *sorted(same[0].shape)) for shape, same in self.matrices.items()}
        for name, weight in self.others.items():
            self.state |= {f"{name}.{moment}": torch.zeros_like(weight) for moment in ("mean", "square")}
            self.state[f"{name}.steps"] = torch.zeros(())

    @torch.no_grad()
    def step(self, schedule: float) -> None:
        rate, decay = self.settings.matrix_rate * schedule, self.settings.decay
        for shape, same in self.matrices.items():
            gradients = [torch.zeros_like(w) if w.grad is None else w.grad for w in same]
            gradient = torch.stack([g.T if len(g) > len(g.T) else g for g in gradients])
            momentum = self.state[shape].lerp_(gradient, 1 - MOMENTUM)
            for weight, update in zip(same, orthogonalised(gradient.lerp(momentum, MOMENTUM))):
                tall = weight.shape[0] / weight.shape[1]
                weight.mul_(1 - rate * decay).sub_(update.T if tall > 1 else update, alpha=rate * max(1, tall) ** 0.5)
        live = {name: (w, w.grad) for name, w in self.others.items() if w.grad is not None}
        means, squares, steps = (
            [self.state[f"{name}.{part}"] for name in live] for part in ("mean", "square", "steps")
        )
        weights, gradients = map(list, zip(*live.values()))
        adamw(
            weights, gradients, means, squares, [], steps, fused=True, amsgrad=False, beta1=0.9, beta2=0.98,
            lr=self.settings.rate * schedule, weight_decay=decay, eps=1e-8, maximize=False,
        )  # fmt: skip
