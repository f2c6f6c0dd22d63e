# scripts/package runs nfpm on this in a directory that holds weir, weir.8.gz, and the clone as "source".
name: weir
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: net
maintainer: The weir authors
homepage: https://github.com/weir-shaper/weir
license: MIT
description: |
  traffic shaper that keeps calls clean on a full link
  weir shapes both directions of an interface in userspace, with leaky buckets.
  It recognises voice and video from the packets themselves.
umask: 0o022
scripts:
  postinstall: source/packaging/after-change
  preremove: source/packaging/before-removal
  postremove: source/packaging/after-change
rpm:
  buildhost: localhost
contents:
  - { src: weir, dst: /usr/bin/weir, file_info: { mode: 0o755 } }
  - { src: weir.8.gz, dst: /usr/share/man/man8/weir.8.gz }
  - { src: source/packaging/weir@.service, dst: /usr/lib/systemd/system/weir@.service }
  - { dst: /etc/weir, type: dir }
  - { src: source/packaging/example.toml, dst: /etc/weir/example.toml, type: config|noreplace }
  - { src: source/packaging/completion/weir.bash, dst: /usr/share/bash-completion/completions/weir }
  - { src: source/packaging/completion/weir.fish, dst: /usr/share/fish/vendor_completions.d/weir.fish }
  - { src: source/packaging/completion/weir.zsh, dst: /usr/share/zsh/vendor-completions/_weir, packager: deb }
  - { src: source/packaging/completion/weir.zsh, dst: /usr/share/zsh/site-functions/_weir, packager: rpm }
  - { src: source/LICENSE, dst: /usr/share/doc/weir/copyright }
  - { src: source/examples, dst: /usr/share/doc/weir/examples, type: tree }
  - { src: source/packaging/monitoring/alerts.yml, dst: /usr/share/weir/monitoring/alerts.yml }
  - { src: source/packaging/monitoring/dashboard.json, dst: /usr/share/weir/monitoring/dashboard.json }
  - { dst: /usr/share/weir/monitoring, type: dir }
  - { dst: /usr/share/weir, type: dir }
  - { dst: /usr/share/doc/weir, type: dir }
