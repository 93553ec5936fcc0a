"""A customer's program: with only PyTorch, it trains on the vendor's device and on the CPU."""

import copy

import torch
from torch import nn

torch.manual_seed(0)
start = nn.Sequential(nn.Linear(4, 8), nn.LayerNorm(8), nn.GELU(), nn.Linear(8, 3))
x, labels = torch.randn(16, 4), torch.randint(3, (16,))


def train(device):
    model = copy.deepcopy(start).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5, momentum=0.9)
    for _ in range(5):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x.to(device)), labels.to(device)).backward()
        optimizer.step()
    return model(x.to(device))


logits = train("acme")
torch.testing.assert_close(logits.cpu(), train("cpu"), rtol=1e-4, atol=1e-5)
print(logits.device)
