"""The timelines here are synthetic, and their verdicts are model-labelled."""

import pytest

from guardian.services.ecr.shapes import image_arn
from testkit.container_log import FUNCTION, REPOSITORY, URI, arn, digest, image


def lost(findings):
    return [(each["resource"], each["status"]) for each in findings]


LOSSES = {
    "by digest": lambda log: log.delete_image(1, "r1"),
    "by tag": lambda log: log.untag(1, "r1"),
    "by tag, with no reply": lambda log: log.untag(1, "r1").update(responseElements=None),
    "by a policy": lambda log: log.expire(1, "r1"),
    "in ECR's own words": lambda log: log.image_action("DELETE", 1, "r1"),
    "with its repository": lambda log: log.delete_repository(),
}


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("which", [":r1", f"@{digest(1)}"], ids=["tag", "digest"])
def test_an_image_is_lost(log, replay, loss, which):
    log.push(1, "r1")
    LOSSES[loss](log.running_function(which))
    [finding] = replay(log)
    assert (finding["resource"], finding["status"], finding["affected"]) == (image(1), "open", [FUNCTION])


@pytest.mark.parametrize("loss", LOSSES)
def test_an_image_older_than_the_log_is_lost(log, replay, loss):
    LOSSES[loss](log.running_function())
    is_digest_unknown = loss in ("by tag, with no reply", "with its repository")
    assert lost(replay(log)) == [(REPOSITORY if is_digest_unknown else image(1), "open")]


def test_calls_that_delete_nothing(log, replay):
    log.push(1, "r1", "stable", "candidate")
    log.running_function().expire(1, "r1", name="DryRunEvent")
    log.untag(1, "r1")
    log.image_action("DELETE", 1, "candidate")
    log.image_action("DELETE", 1, result="FAILURE")
    which = {"imageDigest": digest(1)}
    failure = {"imageId": which, "failureCode": "ImageReferencedByManifestList"}
    log.ecr("BatchDeleteImage", {"failures": [failure]}, repositoryName="team/web", imageIds=[which])
    log.delete_repository().update(errorCode="RepositoryNotEmptyException")
    assert replay(log) == []


def test_a_tag_that_has_moved_on_does_not_keep_an_image(log, replay):
    log.push(1, "r1", "latest")
    log.running_function().push(2, "latest")
    log.untag(1, "r1")
    assert lost(replay(log)) == [(image(1), "open")]


def test_a_tag_that_moved_after_an_unknown_digest_was_taken_is_not_needed(log, replay):
    log.running_function(":latest").push(2, "latest")
    log.wait().delete_image(2, "latest")
    assert replay(log) == []


@pytest.mark.parametrize(("build", "status"), [(1, "resolved"), (2, "open")])
def test_only_the_same_image_mends_a_recreated_repository(log, replay, build, status):
    log.push(1, "r1")
    log.running_function().delete_repository()
    log.wait().ecr("CreateRepository", repositoryName="team/web")
    log.push(build, "r1")
    assert lost(replay(log)) == [(image(1), status)]


@pytest.mark.parametrize("is_dry_run", [True, False])
def test_a_function_leaves_its_old_image(log, replay, is_dry_run):
    log.push(1, "r1")
    log.running_function().push(2, "r2")
    log.function("UpdateFunctionCode", ImageUri=f"{URI}:r2", DryRun=is_dry_run)
    log.expire(1, "r1")
    assert lost(replay(log)) == [(image(1), "open")] * is_dry_run


def test_a_version_keeps_the_digest_that_its_function_had_resolved(log, replay):
    log.push(1, "latest")
    log.running_function(":latest").push(2, "latest")
    log.function("PublishVersion", "1")
    log.lambda_("CreateAlias", FunctionName="api", Name="live", FunctionVersion="1")
    log.function("UpdateFunctionCode", ImageUri=f"{URI}:latest")
    log.wait().expire(1)
    [finding] = replay(log)
    assert (finding["resource"], finding["affected"]) == (image(1), [f"{FUNCTION}:1"])
    assert [line.split()[2] for line in finding["fix"].splitlines()[2:]] == [
        "publish-version",
        "update-alias",
    ]


@pytest.mark.parametrize("is_served", [True, False])
def test_a_model_needs_its_image_while_an_endpoint_serves_it(log, replay, is_served):
    log.push(1, "r1")
    log.model("m1")
    variants = [{"VariantName": "main", "ModelName": "m1"}]
    log.sagemaker("CreateEndpointConfig", EndpointConfigName="c1", ProductionVariants=variants)
    log.sagemaker("CreateEndpoint", EndpointName="ranker", EndpointConfigName="c1")
    if not is_served:
        log.wait().sagemaker("DeleteEndpoint", EndpointName="ranker")
    log.wait().expire(1, "r1")
    assert [each["affected"] for each in replay(log)] == [[arn("sagemaker", "endpoint/ranker")]] * is_served


@pytest.mark.parametrize(
    ("uri", "target"),
    [
        (URI, f"{REPOSITORY}:latest"),
        (f"{URI}:r1@{digest(1)}", image(1)),
        ("111122223333.dkr-ecr.eu-west-1.on.aws/team/web:r1", f"{REPOSITORY}:r1"),
        (
            "444455556666.dkr.ecr.cn-north-1.amazonaws.com.cn/a:b",
            "arn:aws-cn:ecr:cn-north-1:444455556666:repository/a:b",
        ),
        ("public.ecr.aws/nginx/nginx:1", None),
        ("nginx", None),
        (7, None),
    ],
)
def test_an_image_reference_is_understood(uri, target):
    assert image_arn(uri) == target
