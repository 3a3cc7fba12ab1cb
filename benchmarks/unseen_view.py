"""How a view fares that training never saw: `python -m benchmarks.unseen_view`.

A short round of the recipe, from random weights, leaves one kind of wrong view out.
It takes the recipe's options.
"""

import torch

from benchmarks.accuracy import measured_shares
from benchmarks.cases import measured_by
from benchmarks.common import RUNS, print_table
from fetometry.networks.network import Network
from training.checkpoint import Models
from training.command import parse_arguments
from training.data import load_rows
from training.recipe import teacher_features, train_round
from training.shipping import ship

LEFT_OUT = "labour"
SHARE_OF_STEPS = 0.08

arguments = parse_arguments(__doc__)
all_rows = [row for row in load_rows("train") if not row.held_out]
features = teacher_features(all_rows, arguments.work)
rows = [row for row in all_rows if row.kind != LEFT_OUT]
work = RUNS / f"without-{LEFT_OUT}"
work.mkdir(parents=True, exist_ok=True)
torch.manual_seed(0)
models = Models()
train_round(models, rows, features, work, effort=SHARE_OF_STEPS * arguments.effort)
network = Network.load(ship(models, rows, load_rows("validation"), work))
shares = measured_shares(measured_by(network, load_rows("test")))
print_table(f"Trained without `{LEFT_OUT}`", ["Given a measurement", "Test scans"], shares.items())
