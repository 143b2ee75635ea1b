"""The settings that a network or a preset brings with it. A job's own options override them."""

from typing import Any

BACKBONES = ("resnet-18", "resnet-50")

_FROM_SCRATCH = {
    "epochs": 30,
    "batch_size": 64,
    "optimiser": "sgd",
    "learning_rate": 0.1,
    "weight_decay": 5e-4,
    "ramp_share": 0.1,
    "image_size": 32,
    "augmentation": "shift",
    "folds": 3,
}
_FINE_TUNING = _FROM_SCRATCH | {
    "epochs": 5,
    "batch_size": 32,
    "optimiser": "adamw",
    "learning_rate": 3e-4,
    "weight_decay": 0.01,
    "image_size": 224,
}

# Values marked "ours" are not given in the paper, or for ILFC in its authors' code.
_PDLC_CIFAR = {
    "network": "wrn-40-2",
    "estimator_network": "resnet-32",
    "epochs": 100,
    "optimiser": "sgd",
    "learning_rate": 0.1,
    "momentum": 0.9,
    "weight_decay": 1e-4,
    "ramp_share": 0,
    "schedule": "steps",
    "decay_at": [0.6, 0.8, 0.9],
    "decay_rate": 0.2,
    "estimator_decay_at": [0.6],
    "estimator_decay_rate": 0.1,
    "batch_size": 128,  # ours, after GLC
    "augmentation": "shift-flip",  # ours, after GLC
}
_PDLC_CLOTHING = {
    "network": "resnet-50",
    "epochs": 10,
    "optimiser": "sgd",
    "learning_rate": 0.01,
    "momentum": 0.9,
    "weight_decay": 1e-3,
    "ramp_share": 0,
    "schedule": "steps",
    "decay_at": [0.5],
    "decay_rate": 0.1,
    "image_size": 224,
    "crop_share": 224 / 256,
    "augmentation": "none",
    "batch_size": 32,  # ours
}
_ILFC_CIFAR = {
    "network": "cnn-9",
    "epochs": 15,  # ours for the second phase
    "batch_size": 128,
    "optimiser": "adamw",
    "learning_rate": 1e-3,
    "warm_up_share": 5 / 15,
    "weight_decay": 0,  # ours
    "ramp_share": 0,  # ours
    "schedule": "constant",  # ours
    "augmentation": "none",  # ours
}
_ILFC_CLOTHING = _ILFC_CIFAR | {
    "network": "resnet-18",
    "epochs": 10,  # ours
    "batch_size": 64,
    "learning_rate": 1e-4,
    "warm_up_share": 3 / 10,
    "crop_share": 224 / 256,  # ours
}


def defaults(method: str, preset: object, network: object) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    if preset == "paper-cifar":
        settings = _ILFC_CIFAR if method == "ilfc" else _PDLC_CIFAR
    elif preset == "paper-clothing1m":
        settings = _ILFC_CLOTHING if method == "ilfc" else _PDLC_CLOTHING
    if settings:
        # The papers train one network, on all the items.
        settings = settings | {"folds": 1}
    if method == "ldce":
        # Its one network is the estimator.
        own = {k.removeprefix("estimator_"): v for k, v in settings.items() if "estimator_" in k}
        settings = settings | own
    if network:
        # A job that names its network means it for every phase.
        settings = {k: v for k, v in settings.items() if k != "estimator_network"}
    network = network or settings.get("network", "mlp")
    if network == "mlp":
        return settings | {"augmentation": "none", "crop_share": 1, "folds": 5}
    return (_FINE_TUNING if network in BACKBONES else _FROM_SCRATCH) | settings
