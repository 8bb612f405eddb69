"""Muon (Jordan et al. 2024) for the hidden matrices, and AdamW for the rest.

torch.optim.Muon works on one matrix at a time in bfloat16, which is several times slower on most CPUs. Here all the
weights lie in one buffer, where matrices of one shape form a stack.
"""

from collections import defaultdict

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from kvmemnet.settings import Settings

MOMENTUM = 0.9
APART_DECAY = 0.15  # of the usual. The fixed hops need strong decay, under which a chain's turns would never be learned
# Each quintic is the closest to 1 over the range that the last one leaves. They take [0.01, 1] to [0.7, 1.3].
NEWTON_SCHULZ = (8.0182, -22.9444, 16.6135), (3.6137, -2.6534, 0.5125), (2.6636, -1.9473, 0.4359)
HAS_BFLOAT16 = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()  # then it is three times as fast
SMALL = 20_000  # numbers in a stack that gains nothing by it


def orthogonalised(stack: Tensor) -> Tensor:
    """Push the singular values of each matrix towards 1."""
    if stack.shape[1] > stack.shape[2]:
        return orthogonalised(stack.mT).mT
    stack = stack / (torch.linalg.vector_norm(stack, dim=(1, 2), keepdim=True) + 1e-7)
    if HAS_BFLOAT16 and stack.is_cpu and stack.numel() > SMALL:
        stack = stack.bfloat16()
    for a, b, c in NEWTON_SCHULZ:
        gram = stack.bmm(stack.mT)
        stack = stack.baddbmm(gram.baddbmm(gram, gram, beta=b, alpha=c), stack, beta=a)
    return stack


class Optimiser:
    """All of its state is the flat dictionary `state`, which safetensors can hold."""

    def __init__(self, network: nn.Module, settings: Settings) -> None:
        stacks, others = defaultdict[torch.Size, list[Tensor]](list), list[Tensor]()
        for name, weight in network.named_parameters():
            hidden = weight.ndim == 2 and min(weight.shape) >= 16 and settings.matrix_rate
            table = any(word in name for word in ("embedding", "position", "label"))
            (stacks[weight.shape] if hidden and not table else others).append(weight)
        self.settings, self.shapes = settings, [torch.Size([len(same), *shape]) for shape, same in stacks.items()]
        self.parameters = [weight for same in (*stacks.values(), others) for weight in same]
        self.weights = nn.utils.parameters_to_vector(self.parameters).detach()
        self.move_to(self.weights)
        self.gradient, self.parts = torch.zeros_like(self.weights), [shape.numel() for shape in self.shapes]
        self.matrices = sum(self.parts)
        # A module may learn apart from the rest: its gradient is clipped by itself, and its weights decay less.
        apart = {w for module in network.modules() if hasattr(module, "learns_apart") for w in module.parameters()}
        self.is_apart = torch.cat([w.new_full([w.numel()], w in apart) for w in self.parameters])
        self.decay = settings.decay * (1 - (1 - APART_DECAY) * self.is_apart)
        self.state = {
            "mean": torch.zeros_like(self.weights),
            "square": torch.zeros_like(self.weights[self.matrices :]),
            "steps": self.weights.new_zeros(()),
        }

    def move_to(self, buffer: Tensor) -> None:
        """Each parameter becomes a view of this buffer."""
        self.weights = buffer.copy_(self.weights)
        nn.utils.vector_to_parameters(buffer, self.parameters)

    def collect(self) -> None:
        """Moves the gradients into one buffer."""
        parts = [(torch.zeros_like(w) if w.grad is None else w.grad).ravel() for w in self.parameters]
        for weight in self.parameters:
            weight.grad = None
        torch.cat(parts, out=self.gradient)

    def update(self, schedule: float) -> None:
        """Follows the gradient in the buffer, clipped to a length of 1."""
        rate, adam_rate, cut = self.settings.matrix_rate * schedule, self.settings.rate * schedule, self.matrices
        weights, gradient, mean = self.weights, self.gradient, self.state["mean"]
        squares = gradient * gradient
        usual, apart = (squares.dot(mask).sqrt().clamp(min=1) for mask in (1 - self.is_apart, self.is_apart))
        gradient /= usual + (apart - usual) * self.is_apart
        ahead = gradient[:cut].lerp_(mean[:cut].lerp_(gradient[:cut], 1 - MOMENTUM), MOMENTUM)
        weights[:cut].addcmul_(weights[:cut], self.decay[:cut], value=-rate)
        weights[cut:].addcmul_(weights[cut:], self.decay[cut:], value=-adam_rate)
        for shape, stack, update in zip(self.shapes, weights[:cut].split(self.parts), ahead.split(self.parts)):
            stack.view(shape).sub_(orthogonalised(update.view(shape)), alpha=rate * max(1, shape[1] / shape[2]) ** 0.5)
        adamw(
            [weights[cut:]], [gradient[cut:]], [mean[cut:]], [self.state["square"]], [], [self.state["steps"]],
            fused=True, amsgrad=False, beta1=0.9, beta2=0.98, lr=adam_rate, weight_decay=0,
            eps=1e-8, maximize=False,
        )  # fmt: skip
