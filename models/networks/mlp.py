"""A two-layer perceptron, for features."""

from torch import Tensor, nn

from labelsure.models.networks.network import Network

MLP_WIDTH = 256


class Standardise(nn.Module):
    """Centres the features and scales them together, which keeps their geometry."""

    def __init__(self, sample: Tensor) -> None:
        super().__init__()
        self.centre = nn.Buffer(sample.mean(0))
        self.spread = nn.Buffer((sample - self.centre).square().mean().sqrt().clamp_min(1e-6))

    def forward(self, inputs: Tensor) -> Tensor:
        return (inputs - self.centre) / self.spread


class InputDropout(nn.Dropout):
    """Slows the memorising of wrong labels. A few features have none to spare, so none drop."""

    def __init__(self, features: int) -> None:
        super().__init__(0.2 if features >= 32 else 0.0)


def mlp(sample: Tensor, classes: int) -> Network:
    features = sample.shape[1]
    encoder = nn.Sequential(
        Standardise(sample),
        InputDropout(features),
        nn.Linear(features, MLP_WIDTH),
        nn.ReLU(),
        nn.Linear(MLP_WIDTH, MLP_WIDTH),
        nn.ReLU(),
    )
    return Network(encoder, MLP_WIDTH, classes)
