#!/bin/sh
exec app --port ${port}
