# Two deployments for a process work pool. See docs/scheduling.md.
name: screeline

# A worker starts each run in a temporary folder, where the specs would not be found and the results would vanish.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $PWD }}"

definitions:
  work_pool: &pool
    name: screeline
    job_variables:
      env: {DO_NOT_TRACK: "1"}

deployments:
  - name: nightly-boston-grid
    description: The error of each fill on the Boston table, by rank and missing fraction.
    entrypoint: screeline.flows.tracked.deployed
    parameters: {spec: examples/boston_grid.yaml, out: results}
    schedules:
      - {cron: "0 2 * * *", timezone: UTC}
    concurrency_limit: 1
    work_pool: *pool

  - name: weekly-segments
    description: Customer segments that keep their numbers from week to week.
    entrypoint: screeline.flows.tracked.deployed
    parameters: {spec: examples/weekly_segments.yaml, out: results}
    schedules:
      - {cron: "0 6 * * 1", timezone: UTC}
    concurrency_limit: 1
    work_pool: *pool
