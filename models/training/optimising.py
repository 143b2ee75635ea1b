"""Optimisers and learning-rate schedules."""

import math

import torch
from torch import nn
from torch.optim import Optimizer

from labelsure.models.options import NetworkOptions


def make_optimiser(network: nn.Module, options: NetworkOptions) -> Optimizer:
    parameters, rate, decay = network.parameters(), options.learning_rate, options.weight_decay
    if options.optimiser == "sgd":
        return torch.optim.SGD(parameters, rate, options.momentum, weight_decay=decay, fused=True)
    betas = (options.momentum, 0.999)
    return torch.optim.AdamW(parameters, rate, betas, weight_decay=decay, fused=True)


def learning_rate(options: NetworkOptions, step: int, steps: int) -> float:
    """Schedules are in shares of a phase, so they scale with its epochs."""
    done = step / steps
    factor = min(1.0, (step + 1) / max(options.ramp_share * steps, 1))
    if options.schedule == "cosine":
        factor *= (1 + math.cos(math.pi * done)) / 2
    elif options.schedule == "steps":
        factor *= options.decay_rate ** sum(done >= share for share in options.decay_at)
    return options.learning_rate * factor
