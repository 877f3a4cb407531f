import pytest

from huntaway.errors import InvalidInput
from huntaway_annotator.transfer.import_plan import one_spelling_each
from huntaway_annotator.transfer.label_sheet import MOST_PROBLEMS, read_labels

PATHS = ["day 1/a.jpg", "day 1/é.PNG", "day 2/c.jpg"]
CLEAN = "path,label\nday 1/a.jpg,cat\nday 1/é.PNG,big dog\nday 2/c.jpg,cat\n"
LABELS = {"day 1/a.jpg": "cat", "day 1/é.PNG": "big dog", "day 2/c.jpg": "cat"}

SAVED_AS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "Labels, May 2026\n\n" + CLEAN,
    "padded title": "Labels;;\n;;\n" + CLEAN.replace(",", ";").replace("\n", ";\n"),
    "blank rows": CLEAN.replace("\n", "\n\n,\n"),
    "backslashes": CLEAN.replace("/", "\\"),
    "spaces": CLEAN.replace(",", " , ").replace("\n", " \n "),
    "capitals": CLEAN.replace("path,label", "PATH,Label").replace("day 1/a.jpg", "DAY 1/A.JPG"),
    "quotes": '"path", "label"\n"a.jpg", "cat"\n"é.PNG", "big dog"\n"c.jpg", "cat"\n',
    "no header": CLEAN.partition("\n")[2],
    "other headings": CLEAN.replace("path,label", "Photo,Animal"),
    "repeated header": CLEAN + "path,label\n",
    "repeated row": CLEAN + "day 2/c.jpg,CAT\n",
    "absolute paths": CLEAN.replace("day", "C:\\Users\\me\\day"),
    "no suffixes": "id,label\na,cat\né,big dog\nc,cat\n",
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "numbered by pandas": ",Photo,Animal\n0,a.jpg,cat\n1,é.png,big dog\n2,c.jpg,cat\n",
    "no-break spaces": CLEAN.replace("day ", "day\u00a0"),
    "a column for each class": "file,cat,big dog,hen\na.jpg,1,0,\né.png,0,1.0,\nc.jpg,1,,\n",
    "from the folder above": CLEAN.replace("day", "../in/day"),
    "web addresses": CLEAN.replace("day ", "https://example.org/in/day%20").replace(",c", "?v=2,c"),
    "more columns": 'n,Class,notes,file\n1,cat,,a.jpg\n2,big dog,old,é.png\n3,cat,"x, y",c.jpg\n',
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_a_sheet_as_people_save_it_gives_the_same_labels(text):
    sheet = read_labels(text.encode(), PATHS, "/home/ann/in")
    assert (sheet.labels, sheet.problems) == (LABELS, [])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (b"", "column of paths"),
        (b"path,label\nother.jpg,cat\n", "column of paths"),
        (b"file,colour,size\na.jpg,red,big\n", "2 columns beside its paths"),
        (b"path,label,label\na.jpg,cat,dog\n", "two columns headed"),
        (b"path,label\na.jpg,cat\na.jpg,dog\n", "Line 3 .* but line 2"),
        (b"path,label,notes\na.jpg,cat,old\npath,notes,label\nc.jpg,old,cat\n", "Line 3 .* another order"),
        (b"observationID,mediaID,observationType\n1,m1,blank\n", "media.csv"),
        (b'path,label\na.jpg,"cat\nc.jpg,dog\n', "stray quote"),
    ],
)
def test_an_ambiguous_sheet_is_refused_with_the_cause(data, cause):
    with pytest.raises(InvalidInput, match=cause):
        read_labels(data, PATHS)


def test_a_name_that_fits_two_images_is_refused():
    with pytest.raises(InvalidInput, match=r"could be x/a\.jpg or y/a\.jpg"):
        read_labels(b"a.jpg,cat\n", ["x/a.jpg", "y/a.jpg"])


def test_a_row_for_a_missing_image_is_listed_and_an_empty_label_is_none():
    sheet = read_labels(b"path,label\ngone.jpg,cat\na.jpg,\nc.jpg,dog\n", PATHS)
    (problem,) = sheet.problems
    assert sheet.labels == {"day 2/c.jpg": "dog"}
    assert "Line 2" in problem
    assert "gone.jpg" in problem


def test_numbers_that_also_name_images_are_not_taken_for_paths():
    sheet = b"row,file,label\n1,2.jpg,1\n2,1.jpg,2\n"
    assert read_labels(sheet, ["1.jpg", "2.jpg"]).labels == {"2.jpg": "1", "1.jpg": "2"}
    sheet = b"label,id\n1,2\n2,1\n"
    assert read_labels(sheet, ["1.jpg", "2.jpg"]).labels == {"2.jpg": "1", "1.jpg": "2"}


def test_a_heading_that_also_names_an_image_is_not_a_row():
    assert read_labels(b"image,label\na.jpg,cat\n", ["a.jpg", "image.jpg"]).labels == {"a.jpg": "cat"}


def test_a_class_is_spelt_as_it_most_often_is():
    assert set(one_spelling_each({"a": "CAT ", "b": "cat", "c": "cat"}).values()) == {"cat"}


STATIONS = ["north/IMG_0001.JPG", "south/IMG_0001.JPG"]
MEDIA = (
    b"mediaID,deploymentID,timestamp,filePath,filePublic,fileName\n"
    b"m1,north,2026-05-01T06:10:00Z,https://example.org/assets/1/file,true,IMG_0001.JPG\n"
    b"m2,south,2026-05-01T06:12:00Z,https://example.org/assets/2/file,true,IMG_0001.JPG\n"
)
# Each says that north's picture is a fox and south's a deer.
EXPORTED_BY = {
    "Timelapse": "RootFolder,File,RelativePath,DateTime,DeleteFlag,Species\n"
    "in,IMG_0000.AVI,north,2026-05-01 06:09:00,false,\n"
    "in,IMG_0001.JPG,north,2026-05-01 06:10:00,false,fox\n"
    "in,IMG_0001.JPG,south,2026-05-01 06:12:00,false,deer\n",
    "camtrapR": '"","Station","Species","delta.time.secs","Directory","FileName"\n'
    '"1","A","fox",0,"D:/survey/north","IMG_0001.JPG"\n"2","B","deer",0,"D:/survey/south","IMG_0001.JPG"\n',
    "Wildlife Insights": "project_id,deployment_id,filename,location,class,order,genus,species,common_name\n"
    "7,north,IMG_0001.JPG,gs://b/7/a1.JPG,Mammalia,Carnivora,Vulpes,vulpes,fox\n"
    "7,south,IMG_0001.JPG,gs://b/7/b2.JPG,Mammalia,Cetartiodactyla,Dama,dama,deer\n",
    "Camtrap DP": "observationID,deploymentID,mediaID,observationLevel,observationType,scientificName\n"
    "o0,north,,event,animal,badger\no1,north,m1,media,animal,fox\no2,south,m2,media,animal,deer\n",
    "AddaxAI": "absolute_path,relative_path,data_type,label,confidence,bbox_left\n"
    "C:/cams/in,north\\IMG_0001.JPG,img,fox,0.9,1\nC:/cams/in,north\\IMG_0001.JPG,img,fox,0.8,50\n"
    "C:/cams/in,south\\IMG_0001.JPG,img,deer,0.9,1\n",
    "DeepFaune": "filename,date,seqnum,predictionbase,scorebase,prediction,score,count\n"
    "/media/in/north/IMG_0001.JPG,2026:05:01,1,undefined,0.4,fox,0.9,1\n"
    "/media/in/south/IMG_0001.JPG,2026:05:01,2,deer,0.9,deer,0.9,1\n",
    "Label Studio": "annotation_id,annotator,choice,id,image,lead_time\n"
    "1,1,fox,1,/data/local-files/?d=in%2Fnorth%2FIMG_0001.JPG,2.5\n"
    "2,1,deer,2,/data/local-files/?d=in/south/IMG_0001.JPG,3.1\n",
    "Label Studio, boxes": "id,image,label\n"
    '1,north/IMG_0001.JPG,"[{""x"": 1, ""rectanglelabels"": [""fox""]}]"\n'
    '2,south/IMG_0001.JPG,"[{""x"": 1, ""rectanglelabels"": [""deer""]}]"\n',
    "Roboflow": "filename, deer, fox\nnorth/IMG_0001.JPG, 0, 1\nsouth/IMG_0001.JPG, 1, 0\n",
    "Open Images": "ImageID,Source,LabelName,Confidence\n"
    "north/IMG_0001,,fox,1\nnorth/IMG_0001,,deer,0\nsouth/IMG_0001,,deer,1\n",
    "VIA": "filename,file_size,file_attributes,region_count,region_id,"
    "region_shape_attributes,region_attributes\n"
    'north/IMG_0001.JPG,9,"{""beast"":""fox""}",0,0,"{}","{}"\n'
    'south/IMG_0001.JPG,9,"{}",1,0,"{""name"":""rect""}","{""beast"":{""deer"":true}}"\n',
    "Vertex AI": "training,gs://b/in/north/IMG_0001.JPG,fox,0.1,0.1,,,0.3,0.3,,\n"
    "test,gs://b/in/south/IMG_0001.JPG,deer,0.2,0.1,,,0.4,0.3,,\n",
    "a name and a path": "name,path,label\nIMG_0001.JPG,north/IMG_0001.JPG,fox\n"
    "IMG_0001.JPG,south/IMG_0001.JPG,deer\n",
    "stations": "Standort;Datei;Label\nNorth;IMG_0001.JPG;fox\nSouth;IMG_0001.JPG;deer\n",
}


@pytest.mark.parametrize("text", EXPORTED_BY.values(), ids=EXPORTED_BY)
def test_another_tools_table_labels_each_stations_own_picture(text):
    both = read_labels(text.encode(), STATIONS, "/home/ann/in", MEDIA)
    assert (both.labels, both.problems) == (dict(zip(STATIONS, ["fox", "deer"], strict=True)), [])
    south = read_labels(text.encode(), ["IMG_0001.JPG"], "/home/ann/in/south", MEDIA)
    assert south.labels == {"IMG_0001.JPG": "deer"}
    assert south.problems


@pytest.mark.parametrize(
    ("folder", "rows"),
    [
        ("/home/in/north", ["south/1.jpg"]),
        ("/home/in/north", ["south/1.jpg", "north/2.jpg"]),
        ("north", ["south/1.jpg"]),
        ("", ["south/1.jpg", "north/2.jpg"]),
        ("/home/in/north", ["north/old/1.jpg"]),
        ("/home/in/north", ["/home/in/south/1.jpg"]),
        ("/home/in/north", ["/home/in/1.jpg"]),
        ("/home/in/north", ["D:\\north\\old\\1.jpg"]),
        ("/home/in/north", ["D:\\cams\\south\\1.jpg", "D:\\cams\\north\\2.jpg"]),
        ("/home/in/north", ["D:\\cams\\south\\1.jpg", "D:\\cams\\east\\9.jpg"]),
        ("/home/in/north/100MEDIA", ["south/100MEDIA/1.jpg"]),
        ("/home/in/north/100MEDIA", ["D:/in/south/100MEDIA/1.jpg"]),
        ("/home/2026/north", ["D:/2025/north/1.jpg"]),
        ("/home/in/north", ["D:/cams/south/1.jpg"]),
        ("/home/north/cam1", ["D:/south/cam1/1.jpg"]),
        ("", ["south/1.jpg"]),
    ],
)
def test_a_row_for_another_folder_labels_nothing_and_is_listed(folder, rows):
    sheet = read_labels("".join(f"{row},fox\n" for row in rows).encode(), ["1.jpg", "2.jpg"], folder)
    assert "1.jpg" not in sheet.labels
    assert sheet.problems[0].startswith("Line 1 ")


@pytest.mark.parametrize(
    ("folder", "path"), [("may", "1.jpg"), ("photos", "pond/1.jpg"), ("photos", "fox.jpg")]
)
def test_a_folder_that_has_moved_is_found_and_said(folder, path):
    sheet = read_labels(f"D:\\cams\\may\\{path},fox\n".encode(), [path], f"/home/ann/{folder}")
    assert (sheet.labels, sheet.moved_from) == ({path: "fox"}, "d:/cams/may")


def test_names_that_every_camera_gives_do_not_show_that_a_folder_has_moved():
    path = "DCIM/100MEDIA/IMG_0001.JPG"
    sheet = read_labels(f"D:/cams/south/{path},fox\n".encode(), [path], "/home/ann/north")
    assert (sheet.labels, sheet.moved_from) == ({}, "")
    assert "If it is the same folder" in sheet.problems[0]


def test_files_that_a_tool_renamed_are_found():
    uuid = "6d65f3e4-4770-407b-b2bf-878983bf9872.jpg"
    text = f"image,choice\n/data/upload/3/0a1b2c3d-my_fox_1.jpg,fox\ngs://bucket/7/{uuid},deer\n"
    sheet = read_labels(text.encode(), ["day/my fox (1).jpg", uuid], "in")
    assert sheet.labels == {"day/my fox (1).jpg": "fox", uuid: "deer"}


@pytest.mark.parametrize("value", ["NA", "#N/A", "NaN", "n/a", "NULL", "<NA>", "#REF!", "-", "No CV Result"])
def test_a_missing_value_is_no_class_and_is_listed(value):
    sheet = read_labels(f"path,label\na.jpg,none\nc.jpg,{value}\n".encode(), PATHS)
    assert sheet.labels == {"day 1/a.jpg": "none"}
    assert sheet.problems == [f"Line 3 of the file of labels has no label for day 2/c.jpg, only {value!r}."]
    ours = f"path,label,inherited,sample_id\nc.jpg,{value},no,1\n"
    assert read_labels(ours.encode(), PATHS).labels == {"day 2/c.jpg": value}


@pytest.mark.parametrize(
    "text",
    [
        "filename,class,xmin\na.jpg,cat,1\na.jpg,dog,9\na.jpg,cat,20\nc.jpg,cat,1\n",
        "filename,cat,dog\na.jpg,1,1\nc.jpg,1,0\n",
        'image,choice\na.jpg,"{""choices"": [""cat"", ""dog""]}"\nc.jpg,cat\n',
        "path,label\na.jpg,cat, black\nc.jpg,cat\n",
    ],
)
def test_a_picture_of_two_things_gets_neither_label_and_is_listed(text):
    sheet = read_labels(text.encode(), PATHS)
    assert (sheet.labels, len(sheet.problems)) == ({"day 2/c.jpg": "cat"}, 1)


def test_of_many_bad_rows_the_first_are_listed_and_the_rest_counted():
    sheet = read_labels(("a.jpg,cat\n" + "".join(f"{row}.jpg,cat\n" for row in range(5_000))).encode(), PATHS)
    assert (len(sheet.problems), sheet.unlisted_problems) == (MOST_PROBLEMS, 5_000 - MOST_PROBLEMS)
