from fastseg.display import samples


def test_the_headline_shows_bare_paper_through_the_red_band(sheet):
    green = samples.photograph(sheet)[20:110, 36:440, 1]
    assert 0.2 < (green > 200).mean() < 0.6
