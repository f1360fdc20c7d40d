"""The guide's loops with the real libraries, alone and in two processes. Each test skips without its library."""

import multiprocessing
import os
import re
from pathlib import Path

import numpy as np
import pytest
from batch_support import label_batches, logits_of, one_by_one, one_hot, summary_means

import segscore

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore")
GUIDE = (Path(__file__).parents[2] / "docs" / "how-to" / "training-loop.md").read_text(encoding="utf-8")
TOYS, PLAIN, LIGHTNING, MONAI = re.findall(r"^```py\n(.*?)^```", GUIDE, re.MULTILINE | re.DOTALL)
REFERENCE, PREDICTION = label_batches(3)


def run(*examples):
    variables = {}
    for code in (TOYS, *examples):
        exec(code, variables)
    return variables


@pytest.fixture(scope="module")
def expected():
    """Each toy case scored by itself, and averaged here. All have both structures."""
    values = {}
    for case in run()["dataset"]:
        for name, label in (("liver", 1), ("spleen", 2)):
            masks = case["label"][0] == label, case["image"][0] == label
            for metric in ("dice", "hd95"):
                value = segscore.score(metric, *masks, spacing=case["spacing"].tolist())
                values.setdefault(f"{metric}/{name}", []).append(value)
                values.setdefault(f"{metric}/mean", []).append(value)
    return {key: np.mean(own) for key, own in values.items()}


def in_two_processes(work, folder):
    """What `work(rank)` returns in each of two gloo processes, which meet in a file and talk over the loopback."""
    context = multiprocessing.get_context("fork")
    returned = context.Queue()

    def process(rank):
        # Lightning takes these to mean that its processes have been started.
        os.environ.update(GLOO_SOCKET_IFNAME="lo", LOCAL_RANK=str(rank), MASTER_ADDR="127.0.0.1", MASTER_PORT="0")
        torch.set_num_threads(1)
        torch.distributed.init_process_group("gloo", init_method=(folder / "meeting").as_uri(), rank=rank, world_size=2)
        returned.put(work(rank))
        torch.distributed.barrier()

    processes = [context.Process(target=process, args=[rank]) for rank in range(2)]
    for own in processes:
        own.start()
    try:
        return [returned.get(timeout=180) for _ in processes]
    finally:
        for own in processes:
            own.join(10)
            own.kill()


def test_the_plain_loop(expected, tmp_path):
    assert run(PLAIN)["means"] == pytest.approx(expected)
    assert in_two_processes(lambda rank: run(PLAIN)["means"], tmp_path) == [pytest.approx(expected)] * 2


def test_the_lightning_loop(expected, tmp_path, monkeypatch):
    lightning = pytest.importorskip("lightning")
    monkeypatch.chdir(tmp_path)
    guide = run(LIGHTNING)
    assert guide["means"] == pytest.approx(expected)

    def validate(rank):
        trainer = lightning.Trainer(accelerator="cpu", devices=2, strategy="ddp", logger=False)
        return trainer.validate(guide["Segmenter"](), torch.utils.data.DataLoader(guide["dataset"], batch_size=2))[0]

    assert in_two_processes(validate, tmp_path) == [pytest.approx(expected)] * 2


def test_the_monai_loop(expected):
    pytest.importorskip("monai"), pytest.importorskip("ignite")
    guide = run(MONAI)
    assert guide["means"]["dice"] == pytest.approx(expected["dice/mean"])
    assert guide["evaluator"].state.metric_details["hd95"].shape == (5, 2)


def test_a_process_that_saw_no_batch(tmp_path):
    pytest.importorskip("torchmetrics"), pytest.importorskip("monai")
    from segscore.integrations.monai import SegmentationMetric
    from segscore.integrations.torchmetrics import SegmentationScores

    def work(rank):
        scores, dice = SegmentationScores(metrics="dice"), SegmentationMetric()
        for _ in range(2):
            if rank == 1:
                scores.update(PREDICTION, REFERENCE), dice(PREDICTION[:, None], REFERENCE[:, None])
            means = {key: value.item() for key, value in scores.compute().items()}
        return means | {"MONAI": dice.aggregate().item(), "cases": len(dice)}

    means = {key: mean for key, mean in summary_means(one_by_one(REFERENCE, PREDICTION)).items() if "dice/" in key}
    assert in_two_processes(work, tmp_path) == [pytest.approx(means | {"MONAI": means["dice/mean"], "cases": 10})] * 2


def test_scoring_inside_forked_workers():
    def scored(batch):
        scores = segscore.Accumulator(one_hot="prediction", metrics="dice hd95")
        scores.update(*torch.utils.data.default_collate(batch))
        return scores

    reference, prediction = label_batches(0, 8, (256, 256))  # large enough for threads
    dataset = list(zip(reference, logits_of(prediction), strict=True))
    expected = scored(dataset).compute()  # so that threads have run before the fork
    options = {"batch_size": 4, "num_workers": 2, "multiprocessing_context": "fork", "timeout": 180}
    whole, second = torch.utils.data.DataLoader(dataset, collate_fn=scored, **options)
    whole.merge(second)
    assert whole.compute() == expected


def test_torchmetrics_takes_the_prediction_first_and_collects_and_clones():
    torchmetrics = pytest.importorskip("torchmetrics")
    from segscore.integrations.torchmetrics import SegmentationScores

    whole, core = (SegmentationScores(labels=own, metrics="precision") for own in ({"whole": [1, 2]}, {"core": 1}))
    collection = torchmetrics.MetricCollection({"a": whole, "b": core}).clone(prefix="val/")
    collection.update(PREDICTION[:3], REFERENCE[:3])
    step = collection(PREDICTION[3:], REFERENCE[3:])
    for means, cases in ((step, slice(3, None)), (collection.compute(), slice(None))):
        run = one_by_one(REFERENCE[cases], PREDICTION[cases], labels={"whole": [1, 2], "core": 1})
        for member, key in (("a", "precision/whole"), ("b", "precision/core")):
            assert means[f"val/{member}_{key}"].item() == pytest.approx(summary_means(run)[key])
    whole.merge_state(collection["a"])
    assert len(whole.result().results) == 5


def test_each_case_has_the_values_of_monais_own_metrics():
    monai = pytest.importorskip("monai")
    from segscore.integrations.monai import SegmentationMetric

    reference, prediction = label_batches(4, 3, (9, 14, 12))
    spacing = 2.5, 0.7, 1.1
    affines = torch.tensor(np.diag([*spacing, 1])).expand(3, 4, 4)
    y, y_pred = (torch.from_numpy(one_hot(own)) for own in (reference, prediction))
    is_found = (y.flatten(2).any(2) & y_pred.flatten(2).any(2))[:, 1:]
    theirs = {
        "dice": monai.metrics.DiceMetric(include_background=False)(y_pred, y),
        "hd95": monai.metrics.HausdorffDistanceMetric(percentile=95)(y_pred, y, spacing=spacing),
        "nsd": monai.metrics.SurfaceDiceMetric([2, 2, 2])(y_pred, y, spacing=spacing),
    }
    lists = [[monai.data.MetaTensor(case, affine=affines[0]) for case in side] for side in (y_pred, y)]
    assert is_found.sum() > 3
    for name, values in theirs.items():
        metric = SegmentationMetric(name)
        assert torch.allclose(metric(*lists)[is_found], values[is_found], atol=1e-5)
        assert torch.allclose(metric.get_buffer()[is_found], values[is_found], atol=1e-5)
        assert metric.aggregate("mean_batch").shape == (3,)
    with pytest.raises(segscore.InputError, match="Unknown reduction 'sum'"):
        metric.aggregate("sum")
