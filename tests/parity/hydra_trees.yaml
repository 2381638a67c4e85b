# Config trees for test_composition.py: each has its files, and commands to run on config.yaml.
# Both programs must give the same values for `commands`, and both must refuse each of `refused`.
groups:
  files:
    config: "{defaults: [{db: mysql}, {server: apache}, _self_], db: {port: 1}, top: '${db.user}'}"
    db/mysql: "{user: root, port: 3306, tags: [a, b], pool: {size: 5, idle: 1}}"
    db/postgres: "{user: pg, schema: public}"
    db/empty: ""
    server/apache: "{workers: 4, url: 'http://${db.user}:${db.port}/'}"
    cache/redis: "{ttl: 1.5}"
  commands:
    - []
    - [db=postgres]
    - [db=postgres.yaml]
    - [db.port=2, db=postgres]
    - [db=empty, db=postgres]
    - [db=empty, +db.user=me]
    - ["db=[mysql,postgres]"]
    - [+cache=redis, cache.ttl=2]
    - [+cache@db.cache=redis]
    - [+cache@a=redis, +cache@b=redis, b.ttl=3]
    - [+cache=redis, ~cache]
    - [~server]
    - [~server=apache]
    - [~db.pool]
    - [~db.pool.size=5]
    - ["~db.tags=[a,b]"]
    - [+a.b.c=1, ++a.b.c=2, ++db.user=x, ++fresh=true]
    - ["+db.pool={size: 9, extra: 1}"]
    - ["++db.pool={size: 9}", "db.tags=[c]"]
    - ["db.tags.1=z", db.pool=null, +db.pool.size=3]
    - ["top=${server}"]
  refused:
    - [db=oracle]
    - [+db=postgres]
    - [+cache=memcached]
    - [+db.user=x]
    - [~nothing]
    - [~cache]
    - [~db.port=7]
    - [~server=nginx]
    - [db@other=postgres]
    - ["+db.pool=[1]"]

order:
  files:
    config: "{defaults: [_self_, base, {db: a}, extra/more], x: self, y: self, db: {k: self, own: 1}}"
    base: "{x: base, list: [1, 2, 3], m: {a: 1}, n: {a: 1}, s: text}"
    db/a: "{k: a}"
    extra/more: "# @package _global_\n{list: [4], m: null, n: {b: 2}, s: {now: mapping}, y: '???'}"
  commands: [[]]

self_comes_last_if_left_out:
  files:
    config: "{defaults: [base, {db: a}], x: self, db: {k: self}}"
    base: "{x: base, z: 1}"
    db/a: "{k: a, j: a}"
    late/one: "# @package _global_\n{x: late}"
  commands: [[], [+late=one]]

nested:
  files:
    config: "{defaults: [{server: apache}, _self_]}"
    server/apache: "{defaults: [common, {db: mysql}, {/log: plain}, _self_], name: apache}"
    server/nginx: "{defaults: [{db@main: mysql}, {db@_global_.spare: sqlite}, /shared@_here_]}"
    server/flat: "{defaults: [{db@_here_: mysql}, {/log@_group_: plain}, db/sqlite@copy]}"
    server/common: "{name: common, port: 80}"
    server/db/mysql: "{defaults: [{engine: innodb}], name: mysql}"
    server/db/sqlite: "{name: sqlite}"
    server/db/engine/innodb: "{engine: innodb}"
    server/db/engine/myisam: "{engine: myisam}"
    log/plain: "{format: plain}"
    log/json: "{format: json}"
    shared: "{shared: true}"
  commands:
    - []
    - [server/db=sqlite]
    - [server/db/engine=myisam]
    - [log@server.log=json]
    - [~server/db]
    - [+log=json]
    - [server=nginx]
    - [server=nginx, server/db@server.main=sqlite, server/db@spare=mysql]
    - [server=nginx, server/db/engine@server.main.engine=myisam]
    - [server=flat]
    - [server=flat, log=json]
  refused:
    - [server/db=oracle]
    - [server=nginx, server/db=sqlite]

experiments:
  files:
    config: |
      defaults: [_self_, {model: small}, {optimizer: adam}, {logger: null}, {experiment: null},
                 {optional local: default}, {debug: null}]
      seed: 1
    model/small: "{width: 8}"
    model/large: "{defaults: [small], width: 64, depth: 3}"
    optimizer/adam: "{lr: 1e-3, betas: [0.9, 0.99]}"
    optimizer/sgd: "{lr: 0.1}"
    logger/csv: "{csv: {every: 1}}"
    logger/board: "{board: {every: 2}}"
    logger/many: "{defaults: [csv, board.yaml]}"
    experiment/one: |
      # @package _global_

      defaults: [{override /model: large}, {override /optimizer: sgd}, {override /logger: csv}]
      optimizer: {lr: 0.5}
      seed: 2
    experiment/two: |
      # @package _global_
      defaults: [one, {override /optimizer: adam}, {override /logger: [csv, board]}]
      seed: 3
    experiment/wrong: "# @package _global_\ndefaults: [{override /data: mnist}]"
    experiment/twice: "# @package _global_\ndefaults: [{/model: large}]"
    debug/on: "# @package _global_\ndefaults: [{override /logger: null}]\nseed: 0"
  commands:
    - []
    - [experiment=one]
    - [experiment=one, optimizer=adam, model=small]
    - [experiment=two]
    - [experiment=two, logger=many]
    - [experiment=one, debug=on]
    - [experiment=one, ~logger]
  refused:
    - [experiment=wrong]
    - [experiment=twice]

packages:
  files:
    config: "{defaults: [{db: placed}, {db@source: plain}, {db@deep.target: placed}, {steps: two}]}"
    db/plain: "{name: plain}"
    db/placed: "# @package foo.bar\n{defaults: [{pool: small}], name: placed}"
    db/top: "#@package _global_.there\n{name: top}"
    db/late: "# A comment ends the header.\n# @package _global_\n{name: late}"
    db/pool/small: "{size: 1}"
    steps/two: "[a, {b: 1}]"
  commands: [[], [db=plain], [db=top], [db=late], [db@source=top], [~db@source]]

missing:
  files:
    config: "{defaults: [{db: '???'}, _self_], db: {user: '???'}, path: '???', copy: '${path}'}"
    db/mysql: "{user: root}"
    db/open: "{port: 1}"
  commands:
    - [db=mysql, path=a]
    - [db=open, db.user=me, +path=b]
    - [db=mysql, +path.inner=c]
  refused:
    - [path=a]
    - [db=mysql]
    - [db=open, path=a]

references:
  files:
    config: |
      defaults: [{data: digits}, {model: "${oc.env:PARITY_MODEL,small}"}, {size: one},
                 {optional tuned: "${data}_${size}"}, _self_, {late: null}]
      train: {batch: 8, data: "${data}"}
      val: ${train}
      home: ${oc.env:PARITY_HOME}/runs
      other: ${oc.env:PARITY_UNSET,${train.batch}}
      none: ${oc.env:PARITY_UNSET,null}
      quoted: "${oc.env:PARITY_UNSET,'a, b'}"
      relative: {a: 1, b: "${.a}", c: {d: "${..a}-${...train.batch}"}}
      nested: ${relative.${key}}
      key: a
      escaped: \${key}
    data/digits: "{classes: 10}"
    data/letters: "{classes: 26}"
    model/small: "{out: '${data.classes}'}"
    model/large: "{out: '${data.classes}', wide: true}"
    size/one: "{}"
    tuned/digits_one: "{lr: 0.5}"
    late/batch: "# @package _global_\nval: {batch: 2}"
  commands: [[], [data=letters], [model=small, key=c], [late=batch, train.batch=3]]
  refused:
    - ["home=${oc.env:PARITY_UNSET}"]
    - ["key=${nested}"]
    - [key=z]

cycle:
  files: {config: "{defaults: [other]}", other: "{defaults: [config]}"}
  refused: [[]]
