@rem Runs proof from its image, with the current folder, against the Docker daemon that runs the image.
@setlocal
@if not defined PROOF_IMAGE set PROOF_IMAGE=proof
@docker run --rm --interactive --env PROOF_BASE_IMAGE --env NO_COLOR --volume /var/run/docker.sock:/var/run/docker.sock --volume proof-cache:/cache --volume "%CD%:/project" --workdir /project "%PROOF_IMAGE%" %*
