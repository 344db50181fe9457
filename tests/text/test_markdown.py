from forge_assets.text.markdown import outline, rendered, sections

TEXT = """\
# Title

## Rules

Do **this**:

- one, [as said](a.md)
  - two
- ~~three~~

| Status | Date |
|--|--|
| Accepted | May |
| Late | June |

<banned>
```sh
# no heading
```
</banned>
"""


def test_an_outline_keeps_each_line_and_lead():
    blocks = outline(TEXT, "banned".__eq__)[2:]
    assert [(b.form, b.text, b.line, b.lead and b.lead.line) for b in blocks] == [
        ("paragraph", "Do this:", 5, None),
        ("bullet", "one, as said", 7, 5),
        ("bullet", "two", 8, 7),
        ("row", "Status: Accepted; Date: May", 13, 5),
        ("row", "Status: Late; Date: June", 14, 5),
        ("fence", "# no heading\n", 17, 5),
    ]
    assert blocks[-1].headings == ("Title", "Rules", "Banned")


def test_rendered_text_has_its_links_and_no_code():
    blocks = rendered(TEXT, ("Status", "Date").__contains__)
    assert [(b.depth, b.links) for b in blocks if b.links] == [(1, ((5, "as said", "a.md"),))]
    assert [b.text for b in blocks[-3:]] == ["Status: Accepted", "Date: May", "Late: June"]


def test_a_link_in_a_table_is_placed_in_its_row():
    row = rendered("| A | B |\n|--|--|\n| Replaces: | [that](b.md) |", "".__eq__)[-1]
    assert (row.text, row.links) == ("Replaces: that", ((10, "that", "b.md"),))


def test_a_plans_fence_holds_code_that_is_not_indented():
    found = sections("## Slice 1\n1. Run:\n   ```\n# build\nmake\n   ```\n## Slice 2\n")
    assert [section.heading for section in found] == ["", "Slice 1", "Slice 2"]
    assert found[1].lines == ["1. Run:", "\t# build", "\tmake"]


def test_a_heading_in_an_indented_fence_stays_code():
    blocks = outline("# A\n## B\n ```\n## code\n ```\n## C\ntext", "".__eq__)
    assert [(b.form, b.line) for b in blocks[2:]] == [
        ("fence", 3),
        ("heading", 6),
        ("paragraph", 7),
    ]
    assert blocks[-1].headings == ("A", "C")
