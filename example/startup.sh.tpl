#!/bin/sh
exec server --port ${port}%{ if debug == "true" } --verbose%{ endif }
