#!/bin/sh
%{ if debug == "true" ~}
set -x
%{ endif ~}
exec app --name ${name} --port ${port}
