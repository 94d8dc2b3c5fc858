"""The short scripts that people write in place of a `kmpar` command, for commands.py to time as whole processes.

python benchmarks/command_peers.py PEER COMMAND INPUT FOLDER K
"""

import sys


def scikit_learn(command: str, source: str, folder: str, k: int) -> None:
    import joblib
    import pandas as pd
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    points = pd.read_csv(source).filter(regex="^f")
    if command == "fit":
        joblib.dump(KMeans(k, random_state=1).fit(points), f"{folder}/model.joblib")
    else:
        print(silhouette_score(points, joblib.load(f"{folder}/model.joblib").predict(points), metric="sqeuclidean"))


def mllib(command: str, source: str, folder: str, k: int) -> None:
    from pyspark.ml.clustering import KMeans, KMeansModel
    from pyspark.ml.feature import VectorAssembler
    from pyspark.sql import SparkSession

    spark = SparkSession.builder.config(map={"spark.driver.memory": "10g", "spark.ui.enabled": "false"}).getOrCreate()
    if command == "start":
        return
    df = (
        spark.read.csv(source, header=True, inferSchema=True) if source.endswith(".csv") else spark.read.parquet(source)
    )
    df = VectorAssembler(inputCols=[name for name in df.columns if name[0] == "f"], outputCol="features").transform(df)
    if command == "fit":
        KMeans(k=k, seed=1).fit(df).write().overwrite().save(f"{folder}/mllib")
    else:
        KMeansModel.load(f"{folder}/mllib").transform(df).drop("features").write.parquet(f"{folder}/mllib-rows")


if __name__ == "__main__":
    peer, command, source, folder, k = sys.argv[1:]
    {"scikit-learn": scikit_learn, "MLlib": mllib}[peer](command, source, folder, int(k))
