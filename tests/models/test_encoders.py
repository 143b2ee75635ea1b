import io
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from transformers import AutoModel

from labelsure.errors import LabelsureError
from labelsure.models.encoders import source
from labelsure.models.encoders.image import DINOV2_SIDE, SIDE, ImageEncoder, ImageNetwork, square
from labelsure.models.encoders.runtimes import CudaRuntime
from labelsure.models.encoders.table import TableEncoder
from labelsure.models.encoders.text import TextEncoder, TextNetwork
from labelsure.models.encoders.windows import MAX_TOKENS, Windows
from tests.samples import COLOURS, picture

# Without a GPU, the batched half-precision path still runs, on the CPU.
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def assert_alike(first, second):
    similarity = torch.cosine_similarity(
        *(torch.tensor(np.stack(list(f))) for f in (first, second))
    )
    assert similarity.min() > 0.999


def test_padded_half_precision_batches_match_single_texts(tiny_encoders):
    found = source.find("text", str(tiny_encoders["text_encoder"]))
    encoder, texts = TextEncoder(found, tiny_encoders["cache_dir"]), ["rain", "goal soup " * 400]
    batched = CudaRuntime(TextNetwork(found), DEVICE).run(encoder._words, texts)
    assert_alike(encoder.encode(texts), batched)


def test_windows_cover_a_text_up_to_their_cap_and_keep_both_ends(tiny_encoders):
    windows = Windows(source.find("text", str(tiny_encoders["text_encoder"])))
    words = [f"w{at}" for at in range(9000)]
    texts = [None, *(" ".join(words[:length]) for length in (MAX_TOKENS, 600, 9000))]
    empty, short, long, huge = windows.cut(texts, most=4)
    assert (empty.windows, short.windows, short.ending) == ([], [texts[1]], [texts[1]])
    assert (len(long.windows), set(" ".join(long.windows).split())) == (3, set(words[:600]))
    assert [one.split()[0] for one in huge.windows] == ["w0", "w2915", "w5829", "w8744"]
    assert huge.windows[-1].endswith(huge.ending[0]) and huge.ending[0].endswith("w8999")
    assert windows.cut(texts[3:], most=1)[0].windows == texts[3:]


def test_half_precision_batches_match_single_images(tiny_encoders):
    found = source.find("image", str(tiny_encoders["image_encoder"]))
    pictures = [io.BytesIO(picture(colour)) for colour in COLOURS]
    runtime = CudaRuntime(ImageNetwork(found), DEVICE)
    batched = list(runtime.run(lambda file: square(Image.open(file), DINOV2_SIDE), pictures))
    encoder = ImageEncoder(found, tiny_encoders["cache_dir"])
    assert_alike(encoder.encode(pictures, Image.open), batched)


def test_an_encoder_that_changed_since_training_is_refused(tiny_encoders, tmp_path):
    folder = shutil.copytree(tiny_encoders["text_encoder"], tmp_path / "text")
    revision = source.find("text", str(folder)).revision
    (folder / "config.json").write_text("{}")
    with pytest.raises(LabelsureError, match="changed since training"):
        source.find("text", str(folder), revision)


def test_an_encoder_of_the_wrong_kind_is_named(tiny_encoders):
    with pytest.raises(LabelsureError, match="lacks preprocessor_config"):
        source.find("image", str(tiny_encoders["text_encoder"]))


def test_table_features_stay_finite_and_an_extreme_value_flattens_nothing():
    numbers = np.array([[at, np.nan, 7] for at in range(500)], np.float32)
    numbers[0, 0] = 3e38
    categories = np.array([["a"], [None]] * 250, object)
    encoder = TableEncoder.fit(numbers, categories)
    features = encoder.encode(numbers, categories)
    assert features.isfinite().all()
    assert features[1:, 0].std() > 0.9
    assert encoder.encode(numbers[1:2], np.array([["new"]], object))[0, -2:].tolist() == [0, 0]


def test_the_class_token_is_the_plain_models(tiny_encoders):
    found = source.find("image", str(tiny_encoders["image_encoder"]))
    pixels = torch.randint(256, (2, SIDE, SIDE, 3), generator=torch.Generator().manual_seed(0))
    plain = AutoModel.from_pretrained(found.folder)((pixels.permute(0, 3, 1, 2) / 255 - 0.5) / 0.25)
    assert torch.allclose(ImageNetwork(found)(pixels), plain.pooler_output, atol=1e-4)
