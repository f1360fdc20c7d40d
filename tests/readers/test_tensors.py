"""PyTorch's tensors in batches: on the host, and reduced by their own operations as on a GPU."""

import numpy as np
import pytest
from batch_support import FORMS, assert_same_run, label_batches, logits_of, one_by_one, outcome
from support import save_nifti

import segscore
from segscore import InputError
from segscore.readers import tensors
from segscore.runs import score_batch

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore")
REFERENCE, PREDICTION = label_batches(3)


@pytest.fixture(params=["host", "as on a device", "cuda"])
def device(request, monkeypatch):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    if request.param == "as on a device":
        monkeypatch.setattr(tensors, "is_on_device", tensors.is_tensor)
        monkeypatch.setattr(tensors, "DEVICE_PIECE_VOXELS", 1000)
    return "cuda" if request.param == "cuda" else "cpu"


def as_tensor(given, device):
    if isinstance(given, list):
        return [as_tensor(entry, device) for entry in given]
    return torch.from_numpy(given.copy()).to(device)


def test_every_form_of_input(device):
    for form in FORMS.values():
        *sides, options = form(REFERENCE, PREDICTION)
        given = [as_tensor(side, device) for side in sides]
        found = outcome(lambda: segscore.evaluate(*given, batched=True, **options))  # noqa: B023
        assert_same_run(found, outcome(lambda: one_by_one(*sides, **options)))  # noqa: B023


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
@pytest.mark.parametrize("memory_format", ["contiguous_format", "channels_last"])
def test_logits_as_a_network_gives_them(device, dtype, memory_format, monkeypatch):
    monkeypatch.setattr(score_batch, "score_case", None)
    logits = as_tensor(logits_of(PREDICTION), device).to(getattr(torch, dtype))
    logits = logits.contiguous(memory_format=getattr(torch, memory_format)).requires_grad_() * 1
    scores = segscore.Accumulator(one_hot="prediction")
    scores.update(as_tensor(REFERENCE[:, None], device), logits, cases=torch.arange(5), spacing=torch.ones(5, 2))
    assert_same_run(scores.result(), one_by_one(REFERENCE, PREDICTION, spacing=1))


def test_only_tensors_on_another_device_are_reduced_there():
    assert tensors.is_on_device(torch.empty(2, device="meta", dtype=torch.bool))
    assert not tensors.is_on_device(torch.empty(2, device="meta", dtype=torch.uint16))
    assert not tensors.is_on_device(torch.empty(2))


def test_little_crosses_from_a_device(monkeypatch):
    crossed, to_host = [], torch.Tensor.cpu
    monkeypatch.setattr(tensors, "is_on_device", tensors.is_tensor)
    monkeypatch.setattr(torch.Tensor, "cpu", lambda tensor: crossed.append(tensor.nbytes) or to_host(tensor))
    reference, prediction = label_batches(1, 2, (40, 64, 64))
    sides = as_tensor(reference, "cpu"), as_tensor(logits_of(prediction), "cpu")
    segscore.Accumulator(one_hot="prediction", spacing=1).update(*sides)
    assert 0 < sum(crossed) < (sides[0].nbytes + sides[1].nbytes) / 20


def test_one_channel_of_logits(device):
    logits = as_tensor(logits_of(PREDICTION.clip(0, 1), 2)[:, 1:] - 2.5, device)
    for outputs in (logits, logits.sigmoid(), logits.bfloat16()):
        scores = segscore.Accumulator(activation="sigmoid")
        scores.update(as_tensor(REFERENCE[:, None] > 0, device), outputs)
        assert scores.result().to_frame().equals(one_by_one(REFERENCE > 0, PREDICTION > 0).to_frame())


def test_spacings_that_a_loader_has_transposed_are_refused():
    spacing = torch.utils.data.default_collate([(1.0, 2.0), (3.0, 4.0)])
    with pytest.raises(InputError, match=r"torch.stack\(spacing, 1\)"):
        segscore.Accumulator().update(REFERENCE[:2], PREDICTION[:2], spacing=spacing)


@pytest.fixture
def loaded(tmp_path):
    """A MetaTensor with thick slices, as MONAI loads it."""
    transforms = pytest.importorskip("monai.transforms")
    voxels = np.zeros((24, 16, 8), np.uint8)
    voxels[4:12, 4:12, 2:5] = 1
    path = save_nifti(tmp_path / "a.nii", voxels, affine=np.diag([-0.8, 0.8, 5, 1]))
    return transforms.LoadImage(ensure_channel_first=True)(path), transforms


def test_an_affine_that_permute_left_behind_is_refused(loaded):
    image, transforms = loaded
    resampled = transforms.Spacing((1.5, 1.5, 2), mode="nearest")(transforms.Orientation("SAR")(image))
    for own in (image, resampled):
        assert segscore.hd(own, own) == 0
        with pytest.raises(InputError, match="as after permute"):
            segscore.hd(own.permute(0, 3, 1, 2), own.permute(0, 3, 1, 2))
    batch = pytest.importorskip("monai.data").list_data_collate([image, image])
    assert segscore.evaluate(batch, batch.roll(1, -1), batched=True).results.numbers("hd").tolist() == [5, 5]
    with pytest.raises(InputError, match="as after permute"):
        segscore.Accumulator().update(batch.transpose(2, 4), batch.transpose(2, 4))


def test_padding_and_cropping_to_the_same_lengths_is_no_permutation(loaded):
    image, transforms = loaded
    for step in (transforms.ResizeWithPadOrCrop((16, 24, 8)), transforms.Resize((16, 24, 8), mode="nearest")):
        assert segscore.hd(step(image), step(image).roll(1, -1)) == 5
