import pytest

from huntaway.errors import Conflict, InvalidInput, NotFound
from tests.annotator.pictures import labels_of


def names(client):
    return [each.name for each in client.classes()][2:]


def test_case_spacing_and_accent_form_do_not_make_another_class(client):
    ids = {client.create_class(name) for name in ("Café table", " café  TABLE ", "cafe\u0301 table")}
    assert len(ids) == 1
    assert names(client) == ["Café table"]


def test_invisible_characters_do_not_make_another_class(client):
    ids = {client.create_class(name) for name in ("\ufefffox", "fox\u200b", "f\xadox", "fox")}
    assert (ids, names(client)) == ({client.class_id("fox\u200e")}, ["fox"])


def test_a_merge_or_a_deletion_that_is_sent_twice_succeeds_twice(client):
    cat, kitten, dog = map(client.create_class, ("cat", "kitten", "dog"))
    for _ in range(2):
        client.merge_classes(kitten, cat)
        client.delete_class(dog)
    assert names(client) == ["cat"]
    with pytest.raises(NotFound, match="merged or deleted"):
        client.delete_class(kitten)


@pytest.mark.parametrize("name", ["", "  ", "\u200b\u200d", "x" * 201, "/" * 100, "a\0b", "\x1b[32mcat"])
def test_a_name_that_cannot_be_kept_is_refused(client, name):
    with pytest.raises(InvalidInput):
        client.create_class(name)


def test_a_renamed_class_keeps_its_id_and_labels(client, store_noise):
    cat, dog = store_noise(2)
    client.submit({cat: "cta", dog: "dog"})
    class_id = client.class_id("cta")
    client.rename_class("cta", "cat")
    assert client.class_id("cat") == class_id
    assert labels_of(client) == {cat: "cat", dog: "dog"}
    with pytest.raises(Conflict, match="merge them"):
        client.rename_class("cat", "DOG")


def test_merged_labels_move_and_are_still_their_givers(client, new_client, store_noise):
    first, second, third = store_noise(3)
    client.submit({first: "kitten", second: "cat"})
    kitten = client.class_id("kitten")
    new_client(client.task, "admin").merge_classes("kitten", "cat")
    assert names(client) == ["cat"]
    assert client.status().corrections == 2
    client.submit({third: kitten}, person="bo")
    assert labels_of(client) == {first: "cat", second: "cat", third: "cat"}
    assert client.retract(person="admin") == 0
    assert client.retract(person="ann") == 2


def test_a_deleted_class_returns_its_samples_to_the_pool(client, store_noise):
    changed, kept, late = store_noise(3)
    client.submit({changed: "cat", kept: "cat"})
    client.submit({changed: "blur"}, overwrite=True)
    blur = client.class_id("blur")
    client.delete_class("blur")
    assert "deleted" in client.submit({late: blur}).refusals[0].problem
    assert labels_of(client) == {kept: "cat"}
    assert client.create_class("blur") != blur


def test_built_in_classes_take_in_others_but_cannot_change(client, store_noise):
    (sample,) = store_noise(1)
    client.submit({sample: "shadow"})
    client.merge_classes("shadow", "not an object")
    assert labels_of(client) == {sample: "not an object"}
    with pytest.raises(InvalidInput, match="built in"):
        client.delete_class("not an object")
