from collections.abc import Sequence

from accounts.models import Organization
from crm.models import Pipeline, Stage

DEFAULT_STAGES = ("New", "Qualified", "Customer")


def create_pipeline(
    *, organization: Organization, name: str, stages: Sequence[str] = DEFAULT_STAGES, is_default: bool = False
) -> Pipeline:
    pipeline = Pipeline.objects.create(organization=organization, name=name, is_default=is_default)
    Stage.objects.bulk_create(
        Stage(organization=organization, pipeline=pipeline, name=stage, order=order)
        for order, stage in enumerate(stages)
    )
    return pipeline


def first_stage(organization: Organization, pipeline_id: str | None) -> Stage:
    stages = Stage.objects.filter(organization=organization)
    return (stages.filter(pipeline=pipeline_id) if pipeline_id else stages.filter(pipeline__is_default=True))[
        0
    ]
