import copy
import datetime
import io
import json
import pickle
import subprocess
import sys
import zipfile
from decimal import Decimal

import joblib
import numpy as np
import pandas as pd
import polars
import pytest
from hypothesis import given, strategies as st

import rflex
from rflex.formatting.numbers import NOT_A_NUMBER
from rflex.storage import tags, values
from rflex.storage.manifest import decode, encode
from tests.models.catalogue import fit, frame
from tests.models.saved_own import squash  # noqa: F401

DAYS = pd.date_range("2020-03-28", periods=3)
INDEXES = [
    pd.RangeIndex(1, 7, 2, name="row"),
    pd.Index([3, 1, 3]),
    pd.Index(["a", None, "é\ud800"], dtype=object),
    pd.Index(["a", None, "é"]),
    pd.Index([1, "a", (2, 3)], tupleize_cols=False),
    pd.Index([1, None, 3], dtype="Int64"),
    pd.Index([Decimal("1.5"), datetime.date(2020, 1, 1), datetime.time(3, 4), b"\xff", pd.NaT]),
    DAYS,
    DAYS.tz_localize("Europe/Paris"),
    DAYS.tz_localize(datetime.timezone(datetime.timedelta(hours=-3), "local")),
    DAYS.to_period("M"),
    DAYS - DAYS[0],
    pd.interval_range(0, 3),
    pd.CategoricalIndex(pd.cut([1, 2, 3], 2)),
    pd.MultiIndex.from_arrays([["a", "a", "b"], DAYS], names=["g", None]),
]


@pytest.fixture
def saved(tmp_path):
    rflex.save_model(fit("ppr", frame()), tmp_path / "fit")
    return tmp_path / "fit"


def rewritten(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, change(content) if member == name else content)


@pytest.mark.parametrize("index", INDEXES, ids=lambda index: str(index.dtype))
def test_row_labels_come_back(index):
    manifest, attachments = encode(index)
    assert all(type(item) is np.ndarray and not item.dtype.hasobject for item in attachments)
    pd.testing.assert_index_equal(decode(manifest, attachments), index, check_freq=False)


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
        lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text() | st.integers(), inner),
    )
)
def test_plain_values_come_back(value):
    assert repr(decode(*encode((value,)))) == repr((value,))


def test_nan_stays_apart_from_na():
    assert np.array(decode(*encode((NOT_A_NUMBER, np.nan)))).tobytes() == np.array([NOT_A_NUMBER, np.nan]).tobytes()


def test_each_tag_names_one_class():
    assert not tags.CLASSES.keys() & values.BUILDERS.keys()
    assert [tags.tag_of(tags.class_of(tag)) for tag in tags.CLASSES] == list(tags.CLASSES)


def test_a_deeply_nested_formula_is_saved():
    model = fit("ppr", frame(), f"y ~ z + {'abs(' * 60}x{')' * 60}")
    assert str(pickle.loads(pickle.dumps(model))) == str(model)


def test_a_file_holds_json_and_plain_arrays(saved):
    with zipfile.ZipFile(saved) as archive:
        assert json.loads(archive.read("manifest.json"))["format"] == 2
        arrays = [np.load(archive.open(name), allow_pickle=False) for name in archive.namelist()[1:]]
    assert any(array.size == len(frame()) for array in arrays)


def test_a_pickle_names_only_the_opener_and_numpy():
    class Listing(pickle.Unpickler):
        def find_class(self, module, name):
            assert (module, name) == ("rflex.model", "restore") or module.startswith("numpy")
            return super().find_class(module, name)

    model = fit("ppr", frame().rename(index=str), na_action=rflex.na_exclude)
    assert str(Listing(io.BytesIO(pickle.dumps(model))).load()) == str(model)


def test_a_pickle_loads_without_pyarrow():
    code = "import sys, pickle; sys.modules['pyarrow'] = None; print(pickle.load(sys.stdin.buffer).fitted().index[0])"
    saved = pickle.dumps(rflex.ppr("mpg ~ wt + hp", rflex.data("mtcars"), nterms=1))
    assert subprocess.run([sys.executable, "-c", code], input=saved, capture_output=True).stdout.strip() == b"Mazda RX4"


@pytest.mark.parametrize("kind", [pd.MultiIndex.from_arrays, lambda names: pd.CategoricalIndex(names[0])])
def test_labels_of_other_rows_are_not_saved(kind):
    data = frame().set_axis(kind([[f"patient{i}" for i in range(120)], range(120)]))
    assert b"patient119" not in pickle.dumps(fit("ppr", data[:100]))


def test_a_memory_mapped_model_predicts(tmp_path):
    joblib.dump(model := fit("ppr", frame()), tmp_path / "fit")
    assert joblib.load(tmp_path / "fit", mmap_mode="r").predict(frame()).equals(model.predict(frame()))


def test_own_functions_need_a_pickle_and_leave_an_earlier_file_whole(saved):
    earlier, model = saved.read_bytes(), rflex.ppr("y ~ squash(x) + z", frame(), nterms=1)
    with pytest.raises(TypeError, match="your own squash.*pickle"):
        rflex.save_model(model, saved)
    assert saved.read_bytes() == earlier
    assert pickle.loads(pickle.dumps(model)).predict(frame()).equals(model.predict(frame()))


def test_a_failed_write_leaves_an_earlier_file_whole(saved, monkeypatch):
    def full_disk(*args, **kwargs):
        raise OSError("No space left on device")

    earlier = saved.read_bytes()
    monkeypatch.setattr(np.lib.format, "write_array", full_disk)
    with pytest.raises(OSError, match="No space"):
        rflex.save_model(fit("ppr", frame(50)), saved)
    assert saved.read_bytes() == earlier
    assert list(saved.parent.iterdir()) == [saved]


def test_update_asks_for_an_argument_that_a_file_cannot_hold(tmp_path):
    data = frame()
    rflex.save_model(fit("ppr", data, weights=polars.Series(data.x)), tmp_path / "fit")
    with pytest.raises(ValueError, match="pass weights= again"):
        rflex.update(rflex.load_model(tmp_path / "fit"), data=data)


def test_any_cut_or_flipped_byte_is_noticed_or_harmless(saved):
    content, expected = saved.read_bytes(), rflex.load_model(saved).predict(frame())
    for position in range(0, len(content), 41):
        flipped = content[:position] + bytes([content[position] ^ 0x55]) + content[position + 1 :]
        for damaged in content[:position], flipped:
            saved.write_bytes(damaged)
            try:
                model = rflex.load_model(saved)
            except (ValueError, MemoryError) as error:
                assert str(saved) in str(error)
            else:
                assert model.predict(frame()).equals(expected)


@pytest.mark.parametrize(
    ("member", "old", "new", "message"),
    [
        ("manifest.json", b'"format":2', b'"format":3', "newer rflex, in format 3.*upgrade"),
        ("manifest.json", b'"$":"ppr.rows"', b'"$":"os.system"', "newer rflex.*'os.system'"),
        ("manifest.json", b'"n_terms"', b'"terms"', "damaged"),
        ("arrays/0.npy", b"'shape': (", b"'shape': (99999999999999,", "damaged"),
    ],
)
def test_an_altered_file_is_refused(saved, member, old, new, message):
    rewritten(saved, member, lambda content: content.replace(old, new))
    with pytest.raises(ValueError, match=message):
        rflex.load_model(saved)


def test_a_file_can_name_no_function_but_an_option():
    assert decode(*encode(rflex.na_omit)) is rflex.na_omit
    with pytest.raises(KeyError):
        decode(encode(rflex.na_omit)[0].replace("na_omit", "load_model"), [])


def test_a_pickle_is_not_opened_as_a_model_file(tmp_path):
    (tmp_path / "fit").write_bytes(pickle.dumps(fit("ppr", frame())))
    with pytest.raises(ValueError, match="pickle.load"):
        rflex.load_model(tmp_path / "fit")


def test_a_model_cannot_be_changed_and_its_copy_still_updates():
    model = fit("ppr", frame())
    with pytest.raises(AttributeError, match="update"):
        model.alpha = 0
    assert rflex.update(copy.deepcopy(model), nterms=2).mu == 2
