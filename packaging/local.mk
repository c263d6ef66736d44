EXTRA_DIST += packaging/setup.sh
