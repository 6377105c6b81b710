site_name: rflex
site_description: R's flexible regression and classification methods in Python, with R's numbers and R's text
site_dir: build/site
strict: true
use_directory_urls: false
hooks: [manual/pages.py]  # gathers the pages and makes the navigation
not_in_nav: "*"  # such as the data sets' credits, which are reached by links
validation:
  anchors: warn
  absolute_links: warn
  unrecognized_links: warn
theme:
  name: material
  font: false  # the site loads nothing from other hosts
  features: [navigation.tabs, navigation.indexes, navigation.footer, content.code.copy, search.highlight]
  palette: {primary: blue grey, accent: blue}
extra_css: [manual/style.css]
plugins:
  - search: {separator: '[\s\-,:=()"]+'}
markdown_extensions:
  - attr_list
  - def_list
  - pymdownx.arithmatex: {generic: true, inline_syntax: [dollar], block_syntax: [dollar]}
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}
