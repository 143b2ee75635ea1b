"""Reproduce the papers' experiments at a chosen scale."""

from argparse import ArgumentParser
from pathlib import Path

from benchmarks.papers.experiments import EXPERIMENTS, Scale, show

parser = ArgumentParser("python -m benchmarks.papers", description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, default=list(EXPERIMENTS))
parser.add_argument("--pixels", action="store_true", help="the papers' networks, not features")
parser.add_argument("--items", type=int, help="train and test on no more than this many")
parser.add_argument("--epochs", type=int, help="for each phase")
parser.add_argument("--seeds", type=int, default=1)
parser.add_argument("--rows", nargs="+", default=Scale.rows, help="such as trusted5/sym80")
parser.add_argument("--methods", nargs="+", choices=set(Scale.methods), default=Scale.methods)
arguments = vars(parser.parse_args())
names = arguments.pop("only")
for name in names:
    show(EXPERIMENTS[name](Scale(**arguments)))
