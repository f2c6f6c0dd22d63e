# shellcheck shell=bash
# weir lists the candidates itself when COMP_LINE is set.
complete -o filenames -C weir weir
