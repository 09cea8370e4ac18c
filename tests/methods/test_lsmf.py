import tracemalloc

import numpy as np
import pytest
import torch

import hashkit as hk
from benchmarks.dense_lsmf import DenseLSMF
from hashkit.methods import grouping, lsmf


@pytest.fixture
def pairs(blobs):
    Y = np.eye(6)[blobs[2]]
    Y[:, 4:] = np.random.default_rng(0).random((240, 2)) < 0.4
    Y[:3] = 0
    return blobs[0].astype(float), blobs[1].astype(float), Y


def test_jaccard_against_sets(pairs):
    Y = pairs[2][:20]
    sets = [set(np.flatnonzero(row)) for row in Y]
    expected = [[len(a & b) / max(1, len(a | b)) for b in sets] for a in sets]
    assert hk.label_similarity(Y > 0, Y > 0, "jaccard") == pytest.approx(np.array(expected))


@pytest.mark.parametrize("block", [3, 2048])
@pytest.mark.parametrize("settings", [{"form": "printed"}, {"anchors": 0}, {}], ids=str)
def test_grouping_equals_the_dense_form_and_the_objective_never_rises(
    pairs, settings, block, monkeypatch
):
    monkeypatch.setattr(grouping, "BLOCK", block)
    # Few bits: where two bits come out equal, R is not unique and rounding chooses it.
    fast, dense = (cls(bits=3, **settings).fit(*pairs) for cls in (hk.LSMF, DenseLSMF))
    assert fast.history_ == pytest.approx(dense.history_, rel=1e-6)
    assert fast.learned_codes == dense.learned_codes
    assert np.diff(fast.history_).max() <= 0


def test_each_update_zeroes_its_gradient_of_the_objective_as_written(pairs):
    X, T, Y = pairs
    rng, w = np.random.default_rng(0), lsmf.Weights(lam=0.7, alpha=1.3, beta=2, mu=5, gamma=0.4)
    image, text = lsmf.Factors(X, 5, w, rng), lsmf.Factors(T, 5, w, rng)
    S, B = grouping.GroupedSimilarity(Y), lsmf.update_B(image, text)

    def written_out():
        leaves = [
            {n: torch.tensor(getattr(t, n), requires_grad=True) for n in "XUVWR"}
            for t in (image, text)
        ]
        dense = torch.tensor(hk.label_similarity(Y, Y, "jaccard"))
        J = w.alpha * (dense - leaves[0]["V"] @ leaves[1]["V"].T).square().sum()
        for X, U, V, W, R in (leaf.values() for leaf in leaves):
            J += w.lam * (X - V @ U.T).square().sum() + w.mu * (V - X @ W).square().sum()
            J += w.beta * (torch.tensor(B) - V @ R).square().sum()
            J += w.gamma * sum(M.square().sum() for M in (U, V, W))
        J.backward()
        assert lsmf.objective(image, text, S, B, w) == pytest.approx(J.item())
        return leaves

    for side, (t, other) in enumerate([(image, text), (text, image)]):
        t.set_V(lsmf.update_V(t, other, S, B, w))
        assert written_out()[side]["V"].grad.abs().max() < 1e-8
        t.U = lsmf.update_U(t, w)
        t.set_W(lsmf.update_W(t))
        assert max(written_out()[side][name].grad.abs().max() for name in "UW") < 1e-8


def test_the_two_modalities_end_at_one_scale(pairs):
    # With alpha = 1, the similarity term is content with V_1 c and V_2 / c, and leaves them so.
    many = [np.tile(part, (10, 1)) for part in pairs]

    def imbalance(**settings):
        model = hk.LSMF(bits=16, anchors=100, **settings).fit(*many)
        return abs(np.log(model.project(many[0], 0).std() / model.project(many[1], 1).std()))

    assert imbalance() < np.log(1.5) < imbalance(alpha=1.0)


@pytest.mark.parametrize("alpha", [-1, "1", np.nan])
def test_a_bad_alpha_is_refused(pairs, alpha):
    with pytest.raises(ValueError, match="alpha must be a number"):
        hk.LSMF(alpha=alpha).fit(*pairs)


def test_the_stopping_rule(pairs):
    assert len(hk.LSMF(bits=8, tolerance=0.1).fit(*pairs).history_) < 10
    assert len(hk.LSMF(bits=8, tolerance=0.0, iterations=12).fit(*pairs).history_) == 12


def test_no_items_by_items_matrix(pairs):
    many = [np.tile(part, (100, 1)) for part in pairs]
    tracemalloc.start()
    hk.LSMF(bits=8, anchors=20, iterations=2).fit(*many)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 24_000**2 / 5
