# An image with the exports in ./models baked in:
#   tfcharparse export MODEL export/models/tfcharparse
#   docker build -t my-parser export
#   docker run -p 127.0.0.1:8500:8500 -p 127.0.0.1:8501:8501 my-parser
FROM tensorflow/serving:2.20.0
COPY models /models
COPY models.config batching.config /config/
ENTRYPOINT ["tensorflow_model_server", "--port=8500", "--rest_api_port=8501", \
    "--model_config_file=/config/models.config", \
    "--enable_batching", "--batching_parameters_file=/config/batching.config"]
