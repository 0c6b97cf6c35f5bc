import pytest

from guardian.model.times import DAY, HOUR, MINUTE

MISMATCH = "version-mismatch nodegroup/prod/general "
BEHIND = "left-behind nodegroup/prod/general "
STALE, FRESH = "1.32.3-20250519", "1.33.0-20260210"


def upgraded(t, **options):
    t.running_cluster(**options).upgrade_cluster("1.33")
    return t.after(15 * MINUTE)


@pytest.mark.parametrize("cluster_key", ["name", "clusterName"])
@pytest.mark.parametrize(
    ("ami", "release"),
    [
        ("AL2023_x86_64_STANDARD", STALE),
        ("WINDOWS_CORE_2022_x86_64", "1.32-2024.11.12"),
        ("BOTTLEROCKET_x86_64", "1.30.0-ca9b9399"),
        ("CUSTOM", "ami-0123456789abcdef0"),
    ],
)
def test_a_release_that_eks_rejects_whatever_the_ami_type(t, judge, cluster_key, ami, release):
    t.cluster_key = cluster_key
    upgraded(t, ami=ami, release=release).release_is_invalid(release).upgrade_nodes(
        "general", "1.33", release
    )
    assert judge(t).harms == [MISMATCH + "open"]


@pytest.mark.parametrize(
    "mend",
    [
        lambda t: t.upgrade_nodes("general", "1.33", FRESH),
        lambda t: t.upgrade_nodes("general", "1.33"),
        lambda t: t.upgrade_nodes("general"),
        lambda t: t.delete_nodes("general"),
    ],
    ids=["fresh release", "no release", "no version", "gone"],
)
def test_a_mismatch_is_one_episode_until_it_is_mended(t, judge, mend):
    upgraded(t)
    for _ in range(3):
        t.release_is_invalid(STALE).upgrade_nodes("general", "1.33", STALE)
        t.after(HOUR)
    mend(t)
    assert judge(t).harms == [MISMATCH + "resolved"]


def test_a_mismatch_mended_at_once_is_a_near_miss(t, judge):
    upgraded(t).release_is_invalid(STALE).upgrade_nodes("general", "1.33", STALE)
    t.after(30).upgrade_nodes("general", "1.33", FRESH)
    verdict = judge(t)
    assert (verdict.harms, verdict.notes) == ([], [MISMATCH + "resolved"])


def test_a_mismatch_needs_nothing_before_it_in_the_log(t, judge):
    t.release_is_invalid(STALE).upgrade_nodes("general", "1.33", STALE)
    assert judge(t, then=0).harms == [MISMATCH + "open"]


def test_a_release_that_eks_corrects_is_only_info(t, judge):
    upgraded(t).upgrade_nodes("general", "1.33", STALE, corrected_to=FRESH)
    verdict = judge(t, then=9 * HOUR)
    assert verdict.harms == []
    assert [note.split()[0] for note in verdict.notes] == ["version-mismatch"]


@pytest.mark.parametrize("release", [STALE, "1.32-2024.11.12"])
def test_a_stale_release_that_eks_accepts_as_it_is(t, judge, release):
    ami = "AL2_x86_64" if release == STALE else "WINDOWS_CORE_2022_x86_64"
    upgraded(t, ami=ami).upgrade_nodes("general", "1.33", release)
    assert judge(t).harms == [MISMATCH + "open"]


@pytest.mark.parametrize("seen_before", [True, False])
@pytest.mark.parametrize("release", ["1.30.0-ca9b9399", "1.30.0-80712345", "1.31.0-20240227"])
def test_a_bottlerocket_release_names_no_kubernetes_version(t, judge, release, seen_before):
    upgraded(t, ami="BOTTLEROCKET_x86_64", release="1.29.0-0a1b2c3d")
    if not seen_before:
        t.forget()
    t.upgrade_nodes("general", "1.33", release)
    assert judge(t).harms == []


def test_patching_nodes_on_their_own_version_fits(t, judge):
    upgraded(t).upgrade_nodes("general", "1.32", "1.32.9-20260101")
    t.after(HOUR).upgrade_nodes("general", release="1.32.9-20260201")
    assert judge(t, then=9 * HOUR).harms == []


@pytest.mark.parametrize(
    "code", ["ResourceInUseException", "AccessDeniedException", "InvalidParameterException"]
)
def test_other_rejections_of_a_fitting_release_are_no_mismatch(t, judge, code):
    upgraded(t).refused(code).upgrade_nodes("general", "1.33", FRESH)
    assert judge(t).findings == []


@pytest.mark.parametrize(("hours", "notes"), [(23, []), (25, [BEHIND + "open"])])
def test_a_lag_of_over_a_day_is_info(t, judge, hours, notes):
    verdict = judge(upgraded(t), then=hours * HOUR)
    assert (verdict.harms, verdict.notes) == ([], notes)


def test_a_node_group_at_the_skew_limit(t, judge):
    t.running_cluster("1.30").upgrade_cluster("1.31")
    t.after(2 * DAY).upgrade_cluster("1.32")
    assert judge(t).harms == []
    t.upgrade_cluster("1.33")
    assert judge(t).harms == [BEHIND + "open"]
    t.upgrade_nodes("general", "1.33")
    assert judge(t).harms == [BEHIND + "resolved"]


def test_a_refused_upgrade_leaves_no_one_behind(t, judge):
    t.running_cluster().refused("InvalidParameterException").upgrade_cluster("1.35")
    assert judge(t, then=2 * DAY).findings == []


@pytest.mark.parametrize(
    ("role", "user"), [("eks-nodes", "nodegroup/prod/general"), ("eks-cluster", "cluster/prod")]
)
def test_clusters_and_node_groups_use_their_roles(t, judge, role, user):
    t.running_cluster().delete_role(role)
    verdict = judge(t)
    assert verdict.harms == [f"deleted-in-use role/{role} open"]
    assert user in verdict.affected


@pytest.mark.parametrize(("minutes", "is_harm"), [(11, False), (19, False), (22, True)])
def test_a_slow_destroy_is_taken_to_last_twenty_minutes(t, judge, minutes, is_harm):
    t.running_cluster().detach("eks-cluster", "cluster")
    t.delete_nodes("general")
    t.after(minutes * MINUTE).delete_cluster()
    assert [each["severity"] != "info" for each in judge(t).findings] == [True] * is_harm


def test_another_aws_sessions_destroy_excuses_nothing(t, judge):
    t.running_cluster().detach("eks-cluster", "cluster")
    t.session = "run-2"
    t.delete_nodes("general")
    t.after(11 * MINUTE).delete_cluster()
    assert judge(t).harms == ["stripped-in-use role/eks-cluster resolved"]


def test_a_slow_destroy_covers_what_its_aws_session_does_meanwhile(t, judge):
    t.running_cluster().create_function("api", "old")
    t.after(HOUR).delete_nodes("general")
    t.after(5 * MINUTE).delete_role("old")
    t.after(10 * MINUTE).delete_cluster()
    t.after(15 * MINUTE).delete_function("api")
    assert judge(t).findings == []


def test_a_destroy_that_stops_halfway_is_harm_once_its_time_is_up(t, judge):
    t.running_cluster().detach("eks-cluster", "cluster")
    t.delete_nodes("general")
    verdict = judge(t, then=0)
    assert (verdict.harms, verdict.pending) == ([], ["stripped-in-use role/eks-cluster"])
    assert judge(t).harms == ["stripped-in-use role/eks-cluster open"]


def test_a_refused_destroy_excuses_nothing(t, judge):
    t.running_cluster().detach("eks-cluster", "cluster")
    t.refused("ResourceInUseException").delete_cluster()
    assert judge(t, then=5 * MINUTE).harms == ["stripped-in-use role/eks-cluster open"]


def test_a_node_group_recreated_under_its_name_is_on_its_new_role(t, judge):
    t.running_cluster().delete_nodes("general")
    t.after(10 * MINUTE).create_nodes("general", "1.32", STALE, role="new")
    t.delete_role("eks-nodes")
    assert judge(t).findings == []


def test_a_release_for_the_clusters_version_fits_where_the_request_names_none(t, judge):
    upgraded(t).upgrade_nodes("general", release=FRESH)
    assert judge(t).harms == []


def test_a_request_that_fails_for_another_reason_mends_no_mismatch(t, judge):
    upgraded(t).release_is_invalid(STALE).upgrade_nodes("general", "1.33", STALE)
    t.after(HOUR).refused("ResourceInUseException").upgrade_nodes("general", "1.33", FRESH)
    assert judge(t).harms == [MISMATCH + "open"]


def test_a_release_that_eks_corrects_mends_an_earlier_mismatch_and_says_what_was_used(t, judge):
    upgraded(t).release_is_invalid(STALE).upgrade_nodes("general", "1.33", STALE)
    assert "AWS used" not in judge(t).only["title"]
    t.upgrade_nodes("general", "1.33", STALE, corrected_to=FRESH)
    assert judge(t).harms == [MISMATCH + "resolved"]
    t.after(DAY).upgrade_nodes("general", "1.33", STALE, corrected_to=FRESH)
    note = judge(t).findings[-1]
    assert (note["severity"], note["title"].endswith(f", and AWS used {FRESH} instead")) == ("info", True)


@pytest.mark.parametrize(("minutes", "harms"), [(14, []), (16, [BEHIND + "resolved"])])
def test_a_node_group_has_fifteen_minutes_to_follow_past_the_skew_limit(t, judge, minutes, harms):
    t.running_cluster("1.30").upgrade_cluster("1.33")
    t.after(minutes * MINUTE).upgrade_nodes("general", "1.33")
    verdict = judge(t, then=2 * DAY)
    assert (verdict.harms, verdict.notes) == (harms, [])
    for finding in verdict.findings:
        assert finding["title"].endswith("is still on 1.30, while cluster prod is on 1.33")
        assert finding["resolution"].startswith("UpdateNodegroupVersion on")


def test_a_node_group_made_long_after_its_cluster_has_its_own_fifteen_minutes(t, judge):
    t.create_cluster("1.33")
    t.after(DAY).create_nodes("general", "1.30", "1.30.3-20250519")
    t.after(10 * MINUTE).upgrade_nodes("general", "1.33")
    assert judge(t).findings == []


def test_a_slow_delete_that_has_ended_does_not_cut_the_settling_period_short(t, judge):
    t.running_cluster().create_function("api", "old")
    t.after(HOUR).delete_nodes("general")
    t.after(HOUR).delete_role("old")
    t.after(30).update_function("api", "new")
    assert judge(t).harms == []


def test_a_slow_delete_is_over_once_its_resource_is_back(t, judge):
    t.running_cluster().detach("eks-cluster", "cluster")
    t.delete_nodes("general")
    t.after(3 * MINUTE).create_nodes("general", "1.32", STALE)
    assert judge(t, then=2 * MINUTE).harms == ["stripped-in-use role/eks-cluster open"]


def test_an_earlier_delete_of_the_same_name_does_not_end_a_slow_one(t, judge):
    t.running_cluster().delete_nodes("general")
    t.after(10 * MINUTE).create_nodes("general", "1.32", STALE)
    t.after(HOUR).detach("eks-cluster", "cluster")
    t.delete_nodes("general")
    t.after(10 * MINUTE).delete_cluster()
    assert judge(t).findings == []
