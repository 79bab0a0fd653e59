import pytest
import torch

from wildread.training.accel.ctc_loss import by_forward_backward, ctc_losses


@pytest.mark.parametrize("seed", range(15))
def test_the_recordable_loss_and_its_gradient_are_torchs(seed):
    """Few classes give many twins, and some labels are empty or can't fit."""
    torch.manual_seed(seed)
    columns, classes = [1, 2, 7, 68, 200][seed % 5], [2, 4, 161][seed % 3]
    scores = (torch.randn(16, columns, classes) * (3 if columns < 100 else 0.5)).requires_grad_()
    lengths = torch.randint(min(columns, 30) + 1, (16,))
    targets = torch.randint(1, classes, (16, columns + 1)) * (torch.arange(columns + 1) < lengths[:, None])
    results = []
    for loss in (ctc_losses, by_forward_backward):
        each = loss(scores.log_softmax(2), targets, lengths)
        results.append((each, *torch.autograd.grad((each * torch.arange(16)).sum(), scores)))
    for wanted, got in zip(*results, strict=True):
        torch.testing.assert_close(got, wanted, rtol=2e-3, atol=2e-3)
