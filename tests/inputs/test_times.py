from rest_demo.inputs.times import read_times


def test_a_lone_date_that_reads_both_ways_is_month_first():
    january = read_times(["2025-01-02 09:00"])
    assert read_times(["01/02/2025 09:00"]) == january
    assert read_times(["01/02/2025 09:00", "soon"]) == [*january, None]
