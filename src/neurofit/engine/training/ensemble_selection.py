"""Ensemble selection: how much each team of members counts in the prediction."""

import numpy as np

from neurofit.engine.jit.compile import kernel
from neurofit.engine.nn.examples import Examples, row_weight
from neurofit.engine.nn.losses import loss_and_slope
from neurofit.engine.nn.objective import Loss

_PICKS = 16


def select_teams(loss: Loss, data: Examples, rows: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Shares that add up to 1, from each team's `outputs` for these validation rows."""
    picks = np.ones(len(outputs))
    if len(outputs) > 1:
        _pick_teams(loss, data, rows, outputs, np.zeros_like(outputs[0]), picks)
    return picks / picks.sum()


@kernel
def _pick_teams(
    loss: Loss,
    data: Examples,
    rows: np.ndarray,
    outputs: np.ndarray,
    summed: np.ndarray,
    picks: np.ndarray,
) -> None:
    """Add to the ensemble, again and again, the team that helps it most (Caruana et al., 2004)."""
    for team in range(len(picks)):
        picks[team] = 0
    for n_picks in range(1, _PICKS + 1):
        best, best_loss, scale = 0, np.inf, 1 / n_picks
        for team in range(len(picks)):
            team_loss = 0.0
            for k in range(summed.shape[1]):
                for r in range(len(rows)):
                    mean = scale * (summed[r, k] + outputs[team, r, k])
                    value, _ = loss_and_slope(loss, k, mean, data.y[rows[r], k])
                    team_loss += row_weight(data, rows[r]) * value
            if team_loss < best_loss:
                best, best_loss = team, team_loss
        picks[best] += 1
        for r in range(len(rows)):
            for k in range(summed.shape[1]):
                summed[r, k] += outputs[best, r, k]
