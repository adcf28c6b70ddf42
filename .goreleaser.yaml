# `make release-dry` and `make release` run this. CONTRIBUTING.md explains the variables.
version: 2
project_name: podium

before:
  hooks:
    - rm -rf bin/package
    - go run ./docs/gen -package bin/package

builds:
  - main: ./cmd/podium
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    # With the v, it is what `go install` gives at the same tag. A cluster's hosts must agree on it.
    ldflags: ["-s -w -X podium/internal/model.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - README.md
      - CHANGELOG.md
      - CONTRIBUTING.md
      - docs/*.md
      - docs/*.json
      - docs/images/*
      - {src: bin/package/completions/*, dst: completions}
      - {src: bin/package/man/*, dst: man}

nfpms:
  - formats: [deb]
    description: &description Turns a backlog into merged, checked code
    maintainer: "{{ .Env.PACKAGE_MAINTAINER }}"
    homepage: &homepage '{{ envOrDefault "PACKAGE_HOMEPAGE" "" }}'
    section: devel
    dependencies: ["git (>= 1:2.38)"]
    recommends: [ca-certificates]
    contents:
      - {src: bin/package/man/*, dst: /usr/share/man/man1/}
      - {src: bin/package/completions/podium.bash, dst: /usr/share/bash-completion/completions/podium}
      - {src: bin/package/completions/_podium, dst: /usr/share/zsh/vendor-completions/_podium}
      - {src: bin/package/completions/podium.fish, dst: /usr/share/fish/vendor_completions.d/podium.fish}
      - {src: ./*.md, dst: /usr/share/doc/podium/}
      - {src: docs/*.md, dst: /usr/share/doc/podium/docs/}
      - {src: docs/*.json, dst: /usr/share/doc/podium/docs/}
      - {src: docs/images/*, dst: /usr/share/doc/podium/docs/images/}

# GoReleaser warns that it prefers casks. macOS quarantines a cask's binary unless it is notarised, and a formula's never.
brews:
  - description: *description
    homepage: *homepage
    directory: Formula
    repository:
      owner: '{{ dir (envOrDefault "HOMEBREW_TAP" "") }}'
      name: '{{ base (envOrDefault "HOMEBREW_TAP" "") }}'
      token: "{{ .Env.HOMEBREW_TAP_TOKEN }}"
    skip_upload: '{{ if isEnvSet "HOMEBREW_TAP" }}auto{{ else }}true{{ end }}'
    dependencies: [{name: git}]
    extra_install: |
      man1.install Dir["man/*"]
      bash_completion.install "completions/podium.bash" => "podium"
      zsh_completion.install "completions/_podium"
      fish_completion.install "completions/podium.fish"
    test: assert_match version.to_s, shell_output("#{bin}/podium --version")

checksum:
  name_template: checksums.txt

release:
  prerelease: auto
  extra_files: [{glob: dist/homebrew/Formula/podium.rb}]
