"""Test and time the learning code on this machine's GPU, or else its CPU. No service runs."""

import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path
from unittest import mock

from benchmarks import throughput
from benchmarks.papers.experiments import Scale, pdlc_table, show
from labelsure.models.training.hardware import best_device, device_name

STEPS = ("tests", "trainer", "preset", "encoders")
TESTS = ("tests/models/test_training.py", "tests/models/test_encoders.py")

parser = ArgumentParser("python -m benchmarks.device", description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("--only", nargs="+", choices=STEPS, default=STEPS)
parser.add_argument("--items", type=int, help="for the preset; the paper has 50,000")
parser.add_argument("--epochs", type=int, help="for the preset; the paper has 100")
parser.add_argument("--timed-items", type=int, help="for the trainer and the encoders")
parser.add_argument("--plain-cpu", action="store_true", help="as if it had no bf16 and no VNNI")
arguments = parser.parse_args()
if arguments.plain_cpu:
    mock.patch("torch.cpu.get_capabilities", dict).start()

print(device_name(), flush=True)
timed_items = arguments.timed_items or (12_800 if best_device().type == "cuda" else 512)
if "tests" in arguments.only:
    subprocess.run([sys.executable, "-m", "pytest", "-q", "-rs", *TESTS], check=True)
if "trainer" in arguments.only:
    throughput.trainers(timed_items)
if "preset" in arguments.only:
    cell = {"rows": ("trusted5/sym80",), "methods": ("glc", "pdlc")}
    show(pdlc_table(Scale(arguments.data, True, arguments.items, arguments.epochs, **cell)))
    print("At full scale the paper has 70.42 for GLC and 77.80 for PDLC.")
if "encoders" in arguments.only:
    throughput.encoders(timed_items)
