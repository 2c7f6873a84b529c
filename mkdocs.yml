site_name: sprat
site_dir: build/site
hooks: [scripts/site_hooks.py]
markdown_extensions: [pymdownx.highlight, pymdownx.superfences, {toc: {permalink: true}}]
validation: {anchors: warn, omitted_files: warn, unrecognized_links: warn}
not_in_nav: /source/

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, search.highlight]

nav:
  - Start: index.md
  - install.md
  - One added line:
      - pytorch.md
      - messages.md
      - sampling.md
      - extensions.md
      - torch-sparse.md
      - scipy.md
      - gpu.md
  - The library:
      - arrays.md
      - sparse.md
      - math.md
      - scatter.md
      - files.md
      - migrating.md
      - distributed.md
      - cpp.md
      - api.md
  - The project:
      - performance.md
      - architecture.md
      - changelog.md
