"""The vocabulary in which a service declares its resources. docs/adding-a-service.md is the guide."""

from guardian.model.advice import Fix as Fix
from guardian.model.advice import Loss as Loss
from guardian.model.findings import Severity
from guardian.model.kinds import ANY as ANY
from guardian.model.kinds import Reference as Reference
from guardian.services.declare.lookups import Get as Get
from guardian.services.declare.lookups import List as List
from guardian.services.declare.resource import Resource as Resource
from guardian.services.declare.resource import Says as Says
from guardian.services.declare.slots import Part as Part
from guardian.services.declare.slots import Switch as Switch
from guardian.services.declare.slots import inside as inside
from guardian.services.declare.types import Attachment as Attachment
from guardian.services.declare.types import Type as Type
from guardian.services.service import Said as Said
from guardian.services.service import Service as Service

CRITICAL = Severity.CRITICAL
WARNING = Severity.WARNING
ANY_NAME = r"[^\x00-\x1f\x7f]{1,255}"
"""For `Resource.names`, where AWS allows any printable text."""
