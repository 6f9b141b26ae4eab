import torch

from adaptviz.training.optimizer import Muon


def test_large_matrices_move_as_under_pytorchs_muon():
    torch.manual_seed(0)
    first = torch.randn(100, 64)
    ours, theirs = (torch.nn.Parameter(first.clone()) for _ in range(2))
    optimizers = [
        Muon([ours], lr=0.01),
        torch.optim.Muon([theirs], lr=0.01, weight_decay=0.05, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
    ]
    for _ in range(5):
        ours.grad = torch.randn_like(first)
        theirs.grad = ours.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    assert (ours - theirs).norm() < 0.02 * (theirs - first).norm()  # theirs rounds to bfloat16
