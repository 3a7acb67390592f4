import pickle

import numpy as np
import pytest
from gluonlike.gluon.data.vision import ImageFolderDataset, ImageRecordDataset, transforms
from PIL import Image

import gluonlike as mx
from gluonlike.errors import FormatError


@pytest.fixture
def root(tmp_path):
    for name, level in ("dog/b.png", 30), ("dog/a.PNG", 20), ("cat/z.jpeg", 10):
        (path := tmp_path / "pets" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (level, 8), level).save(path)
    return tmp_path / "pets"


def test_folders_are_classes_in_sorted_order(root):
    dataset = ImageFolderDataset(root)
    assert dataset.synsets == ["cat", "dog"]
    assert dataset.items[1] == (str(root / "dog" / "a.PNG"), 1)
    assert [(image.shape, label) for image, label in dataset] == [
        ((8, 10, 3), 0),
        ((8, 20, 3), 1),
        ((8, 30, 3), 1),
    ]
    assert ImageFolderDataset(root, 0, lambda image, label: (label, image.shape))[0] == (0, (8, 10, 1))


@pytest.mark.parametrize("hybridize", [False, True])
def test_images_of_many_sizes_become_a_batch_even_after_pickling(root, hybridize):
    prepare = transforms.Compose(
        [transforms.Resize((4, 2)), transforms.ToTensor(), transforms.Normalize(0, 1 / 255)]
    )
    prepare.hybridize(hybridize)
    dataset = pickle.loads(pickle.dumps(ImageFolderDataset(root).transform_first(prepare)))
    ((images, labels),) = mx.gluon.data.DataLoader(dataset, 3)
    expected = np.broadcast_to(np.reshape([10, 20, 30], (3, 1, 1, 1)), (3, 3, 2, 4))
    np.testing.assert_allclose(images.asnumpy(), expected, rtol=1e-6)
    assert labels.asnumpy().tolist() == [0, 1, 1]


def test_what_is_left_out_is_reported(root):
    for name in "notes.txt", "dog/._a.PNG", "dog/c.bmp":
        (root / name).touch()
    (root / ".ipynb_checkpoints").mkdir()
    with pytest.warns(UserWarning, match="Ignoring|no images") as caught:
        dataset = ImageFolderDataset(root)
    assert [label for _, label in dataset.items] == [1, 2, 2]
    assert "._a.PNG' and 2 more" in str(caught[0].message)
    assert "['.ipynb_checkpoints']" in str(caught[1].message)


def test_a_folder_without_classes_is_explained(root):
    with pytest.raises(FormatError, match="one folder for each class"):
        ImageFolderDataset(root / "dog")


def test_records_give_images_and_labels_and_name_a_bad_one(root, tmp_path):
    content, header = (root / "dog/b.png").read_bytes(), mx.recordio.IRHeader
    writer = mx.recordio.MXIndexedRecordIO(str(tmp_path / "pets.idx"), str(tmp_path / "pets.rec"), "w")
    records = [mx.recordio.pack(header(0, label, 0, 0), content) for label in (3.0, [1.0, 2.0])]
    for key, record in enumerate([*records, records[0][:24] + b"text", b"text"]):
        writer.write_idx(key, record)
    writer.close()
    dataset = ImageRecordDataset(tmp_path / "pets.rec")
    np.testing.assert_array_equal(dataset[0][0].asnumpy(), np.full((8, 30, 3), 30, np.uint8), strict=True)
    assert (dataset[0][1], dataset[1][1].tolist()) == (3, [1, 2])
    assert ImageRecordDataset(tmp_path / "pets.rec", 0, lambda image, label: image.shape)[0] == (8, 30, 1)
    for index in 2, 3:
        with pytest.raises(FormatError, match=rf"record {index} of '.*pets\.rec'"):
            dataset[index]
