"""An account that is whatever its events have made it so far, for live reads on a fake clock.

It answers the reads of sample timelines and of the simulation alike. moto cannot serve here: it makes up its
own ids and times, which the events then contradict. Each module has a `Service` for each API that it models,
and is found by itself.
"""
