"""API Gateway: REST APIs, and the HTTP and WebSocket APIs of its version 2. Both log under one name.

    stage ─► deployment ─► API, as it was when that was made ─► functions and roles

A stage that deploys by itself follows its API. Where AWS exports what a stage serves, a read shows that.
"""

from guardian.services.apigateway import events
from guardian.services.apigateway.account import ACCOUNT
from guardian.services.apigateway.kinds import REST, V2
from guardian.services.declare import Service

SERVICE = Service(name="apigateway", kinds=(ACCOUNT, *REST, *V2), calls=events.CALLS)
