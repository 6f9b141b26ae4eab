"""A 3×3 convolution with 4 multiplications an output instead of 9 (Lavin and Gray, arXiv 1509.09308).

The paper's stem costs as much as seven reasoning steps, and PyTorch's CPU kernels compute it directly.
With one picture, rearranging the weights for each product would take as long as the product, so
oneDNN is given them once, in its own layout.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.backends import mkldnn

_KERNEL = torch.tensor([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]])
_INPUT = torch.tensor([[1.0, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, 1, 0, -1]])
_OUTPUT = torch.tensor([[1.0, 1, 1, 0], [0, 1, -1, -1]])
_AT_ONCE = 4


class WinogradConv(nn.Conv2d):
    """Keeps the size. Takes the short way only for float32 inference with oneDNN, on an even grid."""

    def __init__(self, inputs: int, outputs: int, kernel: int) -> None:
        super().__init__(inputs, outputs, kernel, padding=kernel // 2)
        self._kernels: list[Tensor] | None = None

    def train(self, mode: bool = True) -> "WinogradConv":
        self._kernels = None  # the weights may be about to change, or may just have
        return super().train(mode)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_kernels": None}  # oneDNN's layout cannot be copied

    def forward(self, x: Tensor) -> Tensor:
        frozen = not (self.training or self.weight.requires_grad)
        fits = self.kernel_size == (3, 3) and not (x.shape[2] % 2 or x.shape[3] % 2 or x.requires_grad)
        if not (frozen and fits and x.is_cpu and x.dtype == torch.float32 and mkldnn.is_available()):
            return super().forward(x)
        if self._kernels is None:
            spread = torch.kron(_KERNEL, _KERNEL) @ self.weight.permute(2, 3, 0, 1).reshape(9, -1)
            self._kernels = [
                torch.ops.mkldnn._reorder_linear_weight(k.view(self.out_channels, -1), 49) for k in spread
            ]
        return torch.cat([self._tiled(part, self._kernels) for part in x.split(_AT_ONCE)]).permute(0, 3, 1, 2)

    def _tiled(self, x: Tensor, kernels: list[Tensor]) -> Tensor:
        """[batch, inputs, rows, columns] → [batch, rows, columns, outputs], in tiles of 2×2."""
        batch, inputs, rows, columns = x.shape
        tiles = F.pad(x.permute(0, 2, 3, 1), (0, 0, 1, 1, 1, 1)).contiguous().unfold(1, 4, 2).unfold(2, 4, 2)
        spread = torch.kron(_INPUT, _INPUT) @ tiles.permute(4, 5, 0, 1, 2, 3).reshape(16, -1)
        products = [
            torch.ops.mkldnn._linear_pointwise(part.view(-1, inputs), kernel, None, "none", [], "")
            for part, kernel in zip(spread, kernels, strict=True)
        ]
        out = torch.kron(_OUTPUT, _OUTPUT) @ torch.stack(products).flatten(1)
        out = out.view(2, 2, batch, rows // 2, columns // 2, -1).permute(2, 3, 0, 4, 1, 5)
        assert self.bias is not None
        return out.reshape(batch, rows, columns, -1) + self.bias
