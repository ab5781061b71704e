# An image with the exports in ./models baked in:
#   tfcharparse export MODEL export/models/tfcharparse
#   docker build -t my-parser export
#   docker run -p 127.0.0.1:8500:8500 -p 127.0.0.1:8501:8501 my-parser
FROM tensorflow/serving:2.20.0
COPY models /models
COPY models.config session.config /config/
# Each request runs alone, on its own thread. With batching, one client's bad tensor would fail the others.
# A request that finds no free thread is refused, and by default there are only four for each core.
ENTRYPOINT ["tensorflow_model_server", "--port=8500", "--rest_api_port=8501", \
    "--model_config_file=/config/models.config", \
    "--tensorflow_session_config_file=/config/session.config", \
    "--tensorflow_intra_op_parallelism=1", "--tensorflow_inter_op_parallelism=-1", \
    "--grpc_max_threads=256"]
